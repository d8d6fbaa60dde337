"""Series that others determine."""

import itertools

import numpy as np
import pytest

from dwgref import fit, granger_test, granger_tests
from tests.support import (
    CHAIN,
    chain,
    edges,
    said,
    statistic,
    unrelated,
)


def test_constant_series_are_isolated_and_named():
    network = fit(chain().assign(flat=3.3, zero=0.0))
    assert edges(network) == CHAIN
    assert "Constant, and so without edges: 'flat', 'zero'" in said(network)
    assert network.forecast(2).flat.tolist() == pytest.approx([3.3, 3.3])
    assert statistic(chain().assign(flat=3.3)) == pytest.approx(statistic(chain()))


@pytest.mark.parametrize("select", [None, "bic", "cv", "intensity"])
@pytest.mark.parametrize(
    ("formula", "tied"), [("-10 * a", {"a", "e"}), ("a + d", {"a", "d", "e"}), ("a + b + c", set("abce"))]
)
def test_exact_relations_are_named_and_column_order_is_irrelevant(formula, tied, select):
    data = chain().eval(f"e = {formula}")
    networks = [
        fit(data[list(names)], 1, select)
        for names in itertools.islice(itertools.permutations("abcde"), 0, None, 17)
    ]
    for network in networks:
        assert edges(network) == edges(networks[0])
        assert [set(group) for group in network.not_identifiable] == [tied]
        assert "Not identifiable" in said(network)


def test_classical_tests_refuse_what_they_cannot_identify():
    data = chain().eval("e = 10 * a")
    with pytest.raises(ValueError, match=r"not identifiable.*'a', 'e'"):
        statistic(data)
    assert granger_test(data, source=["a", "e"], target="b", order=1).statistic == pytest.approx(
        statistic(chain())
    )
    tests = granger_tests(data, 1)
    assert tests.table[tests.table.source.isin(["a", "e"])].pvalue.isna().all()
    assert tests.not_identifiable == [["a", "e"]]
    with pytest.raises(ValueError, match="double_selection=True"):
        granger_tests(unrelated(30, 40), 1)


def test_an_exact_lagged_copy_is_an_edge():
    data = chain().assign(copy=lambda x: x.d.shift())
    assert edges(fit(data)) == edges(granger_tests(data, 1, level=0.01)) == CHAIN | {("d", "copy")}
    assert granger_test(data, source="d", target="copy", order=1).pvalue == 0


def test_a_total_and_its_parts_share_an_effect_despite_rounding():
    """Far from zero, the total is off by a rounding error that least squares could fit with huge weights."""
    data = (chain() + 1e6).eval("e = a + d")
    network = fit(data, 1, require=[(source, "b") for source in "ade"])
    assert np.abs(network.coefs).max() < 1
