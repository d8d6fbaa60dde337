"""The picture of a network."""

import numpy as np
from matplotlib import pyplot
from matplotlib.figure import Figure
from matplotlib.patches import FancyArrowPatch

import dwgref
from dwgref import fit
from tests.support import CHAIN, chain


def test_arrows_run_from_source_to_target_on_given_coordinates():
    places = {"a": (0, 0), "b": (1, 0), "c": (1, 1), "d": (0, 1)}
    ax = fit(chain()).plot(Figure().subplots(), positions=places)
    ends = {tuple(map(tuple, arrow._posA_posB)) for arrow in ax.findobj(FancyArrowPatch)}
    assert ends == {(places[source], places[target]) for source, target in CHAIN}


def test_labels_stay_inside_the_picture():
    ax = fit(dwgref.datasets.macro()).plot()
    ax.figure.draw_without_rendering()
    corners = np.vstack([text.get_window_extent().corners() for text in ax.texts])
    pyplot.close(ax.figure)
    assert all(ax.figure.bbox.contains(*corner) for corner in corners)
