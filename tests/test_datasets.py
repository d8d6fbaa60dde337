"""The example data. Downloads go to a server on this machine only."""

import functools
import hashlib
import http.server
import threading

import pytest

import dwgref
from dwgref import datasets

SCAN = b"WM,LCau\n1,2\n3,4\n"


@pytest.fixture
def served(tmp_path, monkeypatch):
    """The folder behind a loopback server that stands in for the real host."""
    (public := tmp_path / "public").mkdir()
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=public)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setattr(datasets, "_HOST", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setitem(
            datasets._FILES, "fmri/fmri_timeseries.csv", ("scan.csv", hashlib.sha256(SCAN).hexdigest())
        )
        monkeypatch.setenv("DWGREF_DATA", str(tmp_path / "cache"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield public
        server.shutdown()


def test_a_file_is_downloaded_once(served):
    (served / "scan.csv").write_bytes(SCAN)
    assert not datasets.is_cached("fmri")
    assert datasets.fmri().LCau.tolist() == [2, 4]
    (served / "scan.csv").unlink()
    assert datasets.is_cached("fmri")
    assert "Mormino" in datasets.fmri().attrs["credit"]


def test_a_failed_download_says_which_file_to_put_where(served):
    with pytest.raises(FileNotFoundError, match=r"Save http.*scan\.csv as .*fmri_timeseries\.csv"):
        datasets.fmri()


def test_an_altered_file_is_refused(served):
    (served / "scan.csv").write_bytes(SCAN + b"5,6\n")
    with pytest.raises(ValueError, match="SHA256"):
        datasets.fmri()
    assert not datasets.is_cached("fmri")


def test_macro_holds_growth_rates():
    macro = datasets.macro()
    assert macro.shape == (202, 9)
    assert macro.GDP["1959Q2"] == pytest.approx(2.4942, abs=1e-4)  # from 2710.349 to 2778.801


@pytest.mark.slow
def test_flu(real_data):
    real_data("flu/data.txt")
    flu = datasets.flu()
    assert (flu.shape[1], len(flu.dropna())) == (51, 266)
    by_bic, network = (dwgref.fit(flu, select=select, transform="log") for select in ("bic", None))
    assert by_bic.n_rows == len(flu) - by_bic.order
    assert len(network.factors) > 0  # the national epidemic, which makes most of BIC's edges
    assert 0 < len(network.edges) < 51 < len(by_bic.edges)


def test_weather_and_fmri(real_data):
    for name in ("weather/RADOMEH.tar.gz", "weather/weather_stations.csv", "fmri/fmri_timeseries.csv"):
        real_data(name)
    weather = datasets.weather()
    places = datasets.weather_stations().loc[weather.columns]
    assert (weather.shape, datasets.fmri().shape) == ((744, 32), (250, 31))
    assert weather.stack().between(-10, 20).all()
    assert (places.longitude.between(-6, -1) & places.latitude.between(46, 50)).all()
