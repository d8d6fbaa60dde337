"""Edges across subjects and differences between them: error rates, and the tests against SciPy's."""

from itertools import combinations

import numpy as np
import pytest
from scipy import stats

import dwgref
from dwgref import VARProcess
from dwgref.inference.consistency import group_pvalues
from dwgref.inference.differences import differences
from dwgref.inference.permutation import between_groups, within_subjects
from dwgref.inference.subject_effects import SubjectEffects


def subject(rng, effect=0.0, rows=150):
    """a -> b -> c in everyone, and d -> e with this `effect`. Each channel has a gain of its own."""
    coefs = np.diag([0.5, 0.3, 0.2, 0.4, 0.0]) + np.diag([*rng.normal(0.35, 0.05, 2), 0, 0], k=-1)
    data = VARProcess(coefs, names=list("abcde")).simulate(rows + 1, rng)
    return data.assign(e=data.e + effect * data.d.shift()).iloc[1:] * rng.lognormal(0, 1, 5)


def study(effects, rows=150, seed=0):
    rng = np.random.default_rng(seed)
    return dwgref.fit_subjects([subject(rng, effect, rows) for effect in effects], order=1)


@pytest.mark.parametrize("gain", [0.5, 30, 1e5])
def test_an_edge_in_one_subject_of_twenty_is_no_group_edge(gain):
    found = study([gain] + [0] * 19)
    assert found.networks[0].adjacency.loc["d", "e"]
    assert not found.adjacency.loc["d", "e"]
    assert found.adjacency.loc["a", "b"]


@pytest.mark.parametrize(
    "effects",
    [[0.2] * 15, [1e5] * 15, np.geomspace(0.3, 300, 15), 0.4 * (-1) ** np.arange(15)],
    ids=["faint", "huge", "uneven", "of either sign"],
)
def test_an_edge_in_fifteen_subjects_of_twenty_is_a_group_edge(effects):
    assert study([*effects] + [0] * 5).adjacency.loc["d", "e"]


def test_an_edge_too_faint_for_any_subject_is_found_in_many():
    row = study([0.1] * 60, rows=60).table.set_index(["source", "target"]).loc["d", "e"]
    assert row.edge
    assert row.subjects < 10
    assert row.effect == pytest.approx(0.1, abs=0.05)


def test_random_halves_of_one_group_differ_in_at_most_a_twentieth_of_the_splits():
    """Over every split of ten subjects, half of whom have a strong edge that the others lack."""
    group = study([0.8, 0] * 5)
    halves = [(0, *rest) for rest in combinations(range(1, 10), 4)]
    differ = [len(group.compare(half, set(range(10)) - set(half)).edges) > 0 for half in halves]
    assert np.mean(differ) <= 0.05


@pytest.mark.slow
def test_random_splits_of_larger_groups_seldom_differ():
    """Into unequal parts, with too many splits to list, and with subjects of different lengths."""
    rng, differ = np.random.default_rng(0), []
    for _ in range(10):
        group = dwgref.fit_subjects(
            [subject(rng, rng.normal(0, 0.3), rng.integers(60, 300)) for _ in range(24)]
        )
        splits = (np.split(rng.permutation(24), [9]) for _ in range(100))
        differ += [len(group.compare(*split).edges) > 0 for split in splits]
    assert 0 < np.mean(differ) < 0.06


def test_a_difference_does_not_spread_downstream():
    """A stronger a -> b changes the variance of b and c, which must not pass for a change in b -> c."""
    rng = np.random.default_rng(0)

    def recording(first_effect):
        coefs = 0.3 * np.eye(3) + np.diag([first_effect, 0.4], k=-1)
        return VARProcess(coefs, names=list("abc")).simulate(300, rng) * rng.lognormal(0, 1, 3)

    data = {
        (who, when): recording(effect) for who in range(10) for when, effect in [("rest", 0.2), ("task", 1.5)]
    }
    both = dwgref.fit_subjects(data, order=1)
    for paired in (True, False):
        table = both.compare(paired=paired).table.set_index(["source", "target"])
        assert table.edge["a", "b"]
        assert not table.edge["b", "c"]
        np.testing.assert_allclose(
            table.loc[[("a", "b"), ("b", "c")], ["first", "second"]], [[0.2, 1.5], [0.4, 0.4]], rtol=0.25
        )


def test_an_edge_of_either_sign_in_one_group_is_a_difference():
    group = study([0.5, -0.5] * 5 + [0] * 10)
    table = group.compare(range(10), range(10, 20)).table.set_index(["source", "target"])
    assert table.loc[("d", "e"), ["edge", "differs_in"]].tolist() == [True, "size"]


def test_the_permutation_tests_agree_with_scipy():
    rng = np.random.default_rng(0)
    first, second = rng.normal(1, 2, (6, 4, 1)), rng.normal(0, 1, (6, 4, 1))

    def welch(one, other, axis):
        return np.abs(stats.ttest_ind(one, other, axis=axis, equal_var=False).statistic)

    def student(changes, axis):
        return np.abs(stats.ttest_1samp(changes, 0, axis=axis).statistic)

    exact = {"alternative": "greater", "vectorized": True, "n_resamples": np.inf}
    unpaired = stats.permutation_test([first[..., 0], second[:5, :, 0]], welch, **exact)
    paired = stats.permutation_test([(first - second)[..., 0]], student, permutation_type="samples", **exact)
    for found, expected in (
        (between_groups(first, second[:5]), unpaired),
        (within_subjects(first - second), paired),
    ):
        np.testing.assert_allclose(found.statistics, expected.statistic)
        np.testing.assert_allclose(found.pvalues, expected.pvalue)


def test_the_group_test_agrees_with_scipy():
    """Twice the smaller of Student's test without the strongest subject, and Fisher's of the weaker half."""
    rng = np.random.default_rng(0)
    values = rng.normal(1, 1, (9, 4, 4)) * np.where(np.eye(4), 4 * rng.choice([-1, 1], (9, 4, 4)), 1)
    pvalues = 2 * stats.norm.sf(np.abs(values))
    found = group_pvalues(SubjectEffects(values[..., None], np.ones((9, 4, 4, 1, 1)), pvalues))
    by_strength = np.take_along_axis(values, np.abs(values).argsort(axis=0), axis=0)
    of_mean = stats.ttest_1samp(by_strength[:-1], 0).pvalue
    of_majority = stats.combine_pvalues(np.sort(pvalues, axis=0)[4:]).pvalue
    assert 0 < (of_mean < of_majority).mean() < 1
    np.testing.assert_allclose(found, np.minimum(2 * np.minimum(of_mean, of_majority), 1))


@pytest.mark.parametrize("sizes", [(5, 20), (12, 12)], ids=str)
def test_groups_that_differ_only_in_precision_seldom_differ(sizes):
    """As when one has shorter recordings. Relabelling alone finds a difference in most such studies."""
    rng, errors = np.random.default_rng(0), np.repeat([1.0, 0.4], sizes)[:, None, None, None]
    shape, differ = (sum(sizes), 5, 5, 1), []
    variances = np.broadcast_to(errors**2, shape)[..., None]
    for _ in range(200):
        effects = SubjectEffects(errors * rng.standard_normal(shape), variances, np.ones(shape[:3]))
        differ.append((differences(effects, sizes[0], paired=False).adjusted <= 0.05).any())
    assert np.mean(differ) <= 0.05
