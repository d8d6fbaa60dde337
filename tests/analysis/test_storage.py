"""Saving a network, and opening it."""

import datetime
import enum
import json
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import dwgref
from dwgref import fit
from tests.support import (
    CHAIN,
    ODD_NAMES,
    chain,
    edges,
    posix,
)


def hourly():
    data = chain(freq="h").tz_localize("Europe/Berlin")
    return data.add(3 * np.sin(np.arange(400) * np.pi / 12), axis=0)


@pytest.mark.parametrize(
    "make",
    [
        lambda: fit(hourly()),
        lambda: fit(chain().set_axis(pd.period_range("1990Q1", periods=400, freq="Q")), select="bic"),
        lambda: fit(chain().set_axis(ODD_NAMES, axis=1).assign(twin=chain().a), select="cv"),
        lambda: fit([chain(90, k).to_numpy() + k for k in range(3)], select="intensity"),
        lambda: fit(chain(freq="B")[["d"]]),
        lambda: fit(np.exp(chain(freq="D").add(np.where(np.arange(400) > 150, 6, 0), axis=0))),
        lambda: fit(hourly().rolling(6).mean()),
    ],
    ids=["zoned", "periods", "odd names", "trials", "empty", "logs and steps", "own lags"],
)
def test_a_saved_network_opens_whole(tmp_path, make):
    (network := make()).save(tmp_path / "net")
    loaded = dwgref.load(tmp_path / "net")
    assert loaded.summary() == network.summary()
    assert loaded.not_identifiable == network.not_identifiable
    np.testing.assert_array_equal(loaded.coefs, network.coefs)
    for part in (
        lambda n: n.edges, lambda n: n.scores, lambda n: n.recent, lambda n: n.selection.table,
        lambda n: n.forecast_interval(5).upper, lambda n: n.probabilities, lambda n: n.within_step().edges,
    ):  # fmt: skip
        pd.testing.assert_frame_equal(part(loaded), part(network), check_freq=False)


@pytest.mark.parametrize(
    ("version", "name"),
    [
        *((1, name) for name in ("hourly", "cv", "intensity", "bic", "burst")),
        (2, "exog"),
        (3, "month_ends"),
        (4, "ragged"),
        (5, "nonlinear"),
        (5, "joint"),
    ],
)
def test_earlier_versions_keep_opening(version, name, tmp_path):
    """Earlier code saved these files, and computed what is expected. They are never to be written again."""
    folder = Path(__file__).parent / f"version_{version}"
    expected = json.loads((folder / "expected.json").read_text())[name]
    dwgref.load(folder / f"{name}.npz").save(tmp_path / "again")
    for network in (dwgref.load(folder / f"{name}.npz"), dwgref.load(tmp_path / "again")):
        first, steps = [*network.data_sets.values(), network][0], 2 if network.is_linear else 1
        upper = first.forecast_interval(steps, exog=[1, 2] if name in ("cv", "exog") else None).upper
        assert network.summary().splitlines() == expected["summary"]
        assert list(upper.index.astype(str)) == expected["times"]
        np.testing.assert_allclose(upper.to_numpy().ravel(), np.array(expected["upper"].split(), float), 1e-8)
        assert (network.selection.curve is None) == (name not in ("cv", "bic", "joint"))
        assert "probability" not in network.edges
        with pytest.raises(ValueError, match="without probabilities"):
            _ = network.probabilities


DAYS = pd.date_range("2024-03-30", periods=4)
LABELS = {
    "dates": [day.date() for day in DAYS],
    "stamps": DAYS,
    "zoned stamps": DAYS.tz_localize("Europe/Berlin"),
    "periods": DAYS.to_period("D"),
    "durations": pd.to_timedelta([1, 2, 3, 4], unit="ns"),
    "intervals": pd.interval_range(0.5, periods=4, closed="left"),
    "dated intervals": pd.interval_range(DAYS[0], periods=4),
    "bins": pd.CategoricalIndex(pd.cut([1, 2, 3, 4], 4)),
    "times of day": [datetime.time(hour) for hour in range(4)],
    "tuples": pd.Index(
        [("a", 1), ("a", DAYS[0]), ("tuple", 2.5), ("date", "2024-01-01")], tupleize_cols=False
    ),
    "mixed": [7, "7 ", DAYS.tz_localize("Asia/Tokyo")[0], pd.Period("2024Q1")],
    "odd": [b"raw", Decimal("1.10"), datetime.datetime(2024, 1, 1, 12), 2.5],
}


@pytest.mark.parametrize("name", LABELS)
def test_labels_come_back_as_they_were(tmp_path, name):
    data = chain().assign(d=lambda x: 2 * x.a).set_axis(LABELS[name], axis=1)
    (network := fit(data, 1)).save(tmp_path / "net")
    loaded = dwgref.load(tmp_path / "net")
    pd.testing.assert_index_equal(loaded.names, data.columns, exact=True)
    assert [*map(repr, loaded.names)] == [*map(repr, data.columns)]
    assert loaded.not_identifiable == [[data.columns[0], data.columns[3]]]
    pd.testing.assert_frame_equal(loaded.edges, network.edges)


def test_a_label_of_an_unknown_type_is_refused(tmp_path):
    Gene = enum.Enum("Gene", "A B C D")
    with pytest.raises(ValueError, match="is a Gene, which cannot be saved"):
        fit(chain().set_axis(list(Gene), axis=1)).save(tmp_path / "net")
    assert not list(tmp_path.iterdir())


def test_a_file_holds_exactly_the_documented_fields(tmp_path):
    """A change to this list is a new format version."""
    fit(chain()).save(tmp_path / "net")
    with np.load(tmp_path / "net") as archive:
        header = json.loads(archive["header"].tobytes())
    assert header["version"] == 6
    assert " ".join(header["fields"]) == (
        "series scores not_identifiable notes edge_targets edge_sources edge_lags centre scale terms "
        "term_levels free_coefficients exog exog_centre exog_scale noise_sd residuals residual_runs n_rows "
        "rows_used n_trials cadence cadence_offset skips_holidays times recent_values last_window "
        "last_window_row last_window_step last_window_step_in_recording last_window_doubted "
        "last_window_doubts steps_after_window rule rule_description rule_table rule_curve score_name lam "
        "threshold fdr burst_rows at_grid_end l2_ratio gap gap_cause order_criteria order_criterion logs "
        "steps trial_gains response_sizes level_bias "
        "lagged_exog_coefficients last_exog rounded own_lags weighted "
        "rows_set_aside factor_loadings factor_delays factor_courses factor_times factor_effects "
        "factor_transition factor_gain factor_state edge_order misfits penalty curves probabilities"
    )


@posix
def test_saving_keeps_permissions_and_follows_links(tmp_path):
    (private := tmp_path / "private.npz").write_text("old")
    private.chmod(0o600)
    (link := tmp_path / "latest").symlink_to("private.npz")
    fit(chain()).save(link)
    assert (link.is_symlink(), private.stat().st_mode & 0o777) == (True, 0o600)
    assert edges(dwgref.load(private)) == CHAIN


def test_bad_files_get_a_clear_error(tmp_path):
    fit(chain()).save(path := tmp_path / "net.npz")
    whole, arrays = path.read_bytes(), dict(np.load(path))
    for content, words in (
        (whole[: len(whole) // 2], "cut short"),
        (b"a,b\n1,2", "not a saved"),
        (b"", "not a saved"),
    ):
        path.write_bytes(content)
        with pytest.raises(ValueError, match=words):
            dwgref.load(path)
    newer = json.dumps(json.loads(arrays["header"].tobytes()) | {"version": 99}).encode()
    for header, words in ((np.frombuffer(newer, np.uint8), "version 99"), (np.array([{}]), "damaged")):
        np.savez(path, **arrays | {"header": header})
        with pytest.raises(ValueError, match=words):
            dwgref.load(path)


def test_a_failed_save_keeps_the_old_file(tmp_path, monkeypatch):
    (path := tmp_path / "net.npz").write_text("old")

    def half(file, **_):
        file.write(b"half")
        raise OSError("disk full")

    monkeypatch.setattr(np, "savez", half)
    with pytest.raises(OSError, match="disk full"):
        fit(chain()).save(path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]
