"""The other figures."""

import numpy as np
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure
from matplotlib.text import Text

import dwgref
from dwgref import fit, plots
from tests.support import ODD_NAMES, chain, unrelated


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


def test_the_selection_of_a_single_series_is_an_empty_plot():
    ax = plots.selection(fit(chain()[["a"]]), Figure().subplots())
    ax.figure.draw_without_rendering()
    assert not len(ax.lines[0].get_xdata())


def test_the_interval_of_one_step_can_be_seen():
    network = fit(chain())
    ax, interval = plots.forecast(network, "b", 1, Figure().subplots()), network.forecast_interval(1)
    (bar,) = ax.collections[0].get_segments()
    assert bar[:, 1].tolist() == [interval.lower.b.item(), interval.upper.b.item()]


def test_shading_by_probability_runs_from_zero_to_one():
    network = dwgref.fit(chain())
    image = plots.heatmap(network, Figure().subplots(), values="probability").images[0]
    assert image.get_clim() == (0, 1)
    np.testing.assert_allclose(image.get_array().filled(0), network.probabilities)
    assert network.plot(Figure().subplots(), shade="probability").figure.axes[1].get_ylim() == (0, 1)
    with pytest.raises(ValueError, match="no shade named 'probability'"):
        dwgref.granger_tests(chain(), 1).plot(shade="probability")


def test_an_undirected_graph_has_lines_that_show_their_sign():
    graph = dwgref.fit(dwgref.datasets.macro()).within_step()
    dashed = [patch.get_linestyle() == "--" for patch in graph.plot(Figure().subplots()).patches]
    assert (len(dashed), sum(dashed)) == (len(graph.edges), (graph.edges.partial_correlation < 0).sum())
    np.testing.assert_array_equal(
        ~plots.heatmap(graph, Figure().subplots()).images[0].get_array().mask, graph.adjacency
    )
