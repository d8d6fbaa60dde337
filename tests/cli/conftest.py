"""A file to fit, and a way to run the command."""

import pytest

from dwgref.cli.commands import main
from tests.support import chain


@pytest.fixture
def file(tmp_path):
    chain(freq="D").to_csv(tmp_path / "data.csv")
    return tmp_path / "data.csv"


@pytest.fixture
def run(capsys):
    def command(*words):
        return main([str(word) for word in words]), *capsys.readouterr()

    return command
