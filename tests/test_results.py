"""Saving a network, showing it and drawing it."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure
from matplotlib.patches import FancyArrowPatch
from matplotlib.text import Text

import dwgref
from dwgref import fit, plots
from tests.support import CHAIN, chain, edges, unrelated

ODD_NAMES = ["=1+1", "<b>x</b>", "$a_1$", r"_$\bad{$"]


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
    ],
    ids=["zoned", "periods", "odd names", "trials", "empty"],
)
def test_a_saved_network_opens_whole(tmp_path, make):
    (network := make()).save(tmp_path / "net")
    loaded = dwgref.load(tmp_path / "net")
    assert loaded.summary() == network.summary()
    assert loaded.not_identifiable == network.not_identifiable
    np.testing.assert_array_equal(loaded.coefs, network.coefs)
    for part in (
        lambda n: n.edges, lambda n: n.scores, lambda n: n.recent, lambda n: n.selection.table,
        lambda n: n.forecast_interval(5).upper,
    ):  # fmt: skip
        pd.testing.assert_frame_equal(part(loaded), part(network), check_freq=False)


def test_version_1_keeps_opening():
    """The file was saved from `fit(hourly())`. It is never to be written again."""
    network = dwgref.load(Path(__file__).parent / "data/network-v1.npz")
    assert (edges(network), network.terms, network.n_rows) == (CHAIN, ["daily cycle"], 399)
    assert network.forecast(1).index[0] == pd.Timestamp("2023-01-18 16:00", tz="Europe/Berlin")
    assert network.forecast(1).iloc[0].tolist() == pytest.approx(
        [-2.13633, -2.130448, -2.533401, -2.959129], abs=1e-5
    )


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
    newer = json.dumps(json.loads(arrays["header"].tobytes()) | {"version": 2}).encode()
    for header, words in ((np.frombuffer(newer, np.uint8), "version 2"), (np.array([{}]), "damaged")):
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


def test_influence_and_networkx_point_from_source_to_target():
    network = fit(chain())
    assert set(network.to_networkx().edges) == CHAIN
    assert network.influence.loc[list("abcd"), ["out_degree", "in_degree"]].T.to_numpy().tolist() == [
        [1, 1, 0, 0],
        [0, 1, 1, 0],
    ]


def test_baselines_share_the_layout():
    for estimator in (
        *(getattr(dwgref.baselines, name) for name in ("var", "yule_walker", "ridge", "lasso")),
        dwgref.granger_tests,
    ):
        estimate = estimator(chain(2000))
        assert dwgref.roc_curve(estimate, fit(chain(2000))).area == 1
        assert estimate.scores.loc["a", "b"] > estimate.scores.loc["b", "a"]
        assert edges(estimate) >= CHAIN


def test_the_notebook_display_escapes_names():
    page = fit(chain().set_axis(ODD_NAMES, axis=1).assign(**{"<i>flat</i>": 1}))._repr_html_()
    assert "&lt;b&gt;x&lt;/b&gt;" in page
    assert not any(raw in page for raw in ("<b>x", "<i>", "$a_1$"))


def test_arrows_run_from_source_to_target_on_given_coordinates():
    places = {"a": (0, 0), "b": (1, 0), "c": (1, 1), "d": (0, 1)}
    ax = fit(chain()).plot(Figure().subplots(), positions=places)
    ends = {tuple(map(tuple, arrow._posA_posB)) for arrow in ax.findobj(FancyArrowPatch)}
    assert ends == {(places[source], places[target]) for source, target in CHAIN}


def test_matrices_have_sources_in_rows():
    network, truth = fit(chain()), np.zeros((4, 4))
    truth[0, 1] = truth[3, 0] = 1
    assert np.argwhere(~plots.heatmap(network, Figure().subplots()).images[0].get_array().mask).tolist() == [
        [0, 1],
        [1, 2],
    ]
    keys = plots.pattern(network, truth, Figure().subplots()).get_legend().get_texts()
    assert [key.get_text() for key in keys] == ["found (1)", "false (1)", "missed (1)"]


@pytest.mark.parametrize("data", [chain(), unrelated(200, 4)], ids=["edges", "empty"])
def test_every_plot_draws_on_given_axes_with_names_as_text(data):
    data = data.set_axis(ODD_NAMES, axis=1)
    network, problem = fit(data), dwgref.Problem.from_series(data, 1)
    for draw in (
        network.plot,
        lambda ax: plots.heatmap(network, ax, values="score"),
        lambda ax: plots.pattern(network, network, ax),
        lambda ax: plots.coefficient_path(dwgref.solve_path(problem), ax, names=ODD_NAMES),
        lambda ax: plots.selection(network, ax),
        lambda ax: plots.selection(fit(data, select="bic"), ax),
        lambda ax: plots.convergence(dwgref.solve(problem, 0.1, "admm", history=True), ax),
        lambda ax: plots.roc({"$a_1$": network}, np.eye(4, k=1), ax),
        lambda ax: plots.forecast(network, "$a_1$", 5, ax),
    ):
        ax = Figure(dpi=40).subplots()
        assert draw(ax) is ax
        ax.figure.draw_without_rendering()  # raises if a name is parsed as mathematics
        assert not any("$a_1$" in text.get_text() for text in ax.findobj(Text))
    assert not pyplot.get_fignums()


def test_labels_stay_inside_the_picture():
    ax = fit(dwgref.datasets.macro()).plot()
    ax.figure.draw_without_rendering()
    corners = np.vstack([text.get_window_extent().corners() for text in ax.texts])
    pyplot.close(ax.figure)
    assert all(ax.figure.bbox.contains(*corner) for corner in corners)
