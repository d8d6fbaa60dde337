"""What `tests/` and `verification/` share: Hypothesis profiles, and the folder of real data."""

import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

pytest_plugins = ["dwgref.conformance.plugin"]

os.environ["MPLBACKEND"] = "agg"

_seeded = settings(derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck))
settings.register_profile("quick", _seeded, max_examples=25)
settings.register_profile("thorough", _seeded, max_examples=500)
settings.load_profile("quick")  # --hypothesis-profile thorough overrides it


@pytest.fixture(scope="session")
def real_data():
    """Finds a file that cannot be shipped with the project, or skips the test."""

    def find(name):
        folder = os.environ.get("DWGREF_DATA")
        if not folder or not (Path(folder) / name).exists():
            pytest.skip(f"needs {name} in the folder that DWGREF_DATA names")
        return Path(folder) / name

    return find
