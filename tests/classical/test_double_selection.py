"""Tests after double selection, on awkward data."""

import numpy as np
import pytest

from dwgref import VARProcess, granger_test, granger_tests
from tests.support import chain, unrelated

SELECT = {"double_selection": True}


def test_the_refusal_for_too_few_rows_points_to_it():
    data = unrelated(60, 40)
    with pytest.raises(ValueError, match="double_selection=True"):
        granger_test(data, source=0, target=1, order=2)
    assert granger_test(data, source=0, target=1, order=2, **SELECT).df[1] > 40
    with pytest.raises(ValueError, match="A lower order needs fewer"):
        granger_test(data, source=0, target=1, order=8, **SELECT)


@pytest.mark.parametrize("options", [{}, {"robust": True, "augment": 1}, {"bridge": True}], ids=str)
def test_every_pair_is_tested_as_it_would_be_alone(options):
    data = VARProcess.random(40, 2, 0.05, seed=0).simulate(70, seed=0)
    data.iloc[[10, 30], [3, 7]] = np.nan
    tests = granger_tests(data, 2, **SELECT, **options)
    for at in (0, 50, 900):
        row = tests.table.iloc[at]
        alone = granger_test(data, source=row.source, target=row.target, order=2, **SELECT, **options)
        assert (alone.pvalue, alone.df) == (pytest.approx(row.pvalue), (row.df_num, row.df_denom))
        np.testing.assert_allclose(alone.effects, tests.effects.iloc[2 * at : 2 * at + 2])


def test_the_order_is_found_with_more_coefficients_than_rows():
    coefs = np.zeros((3, 60, 60))
    coefs[2] = 0.5 * np.eye(60, k=-1) * (np.arange(60) % 2 == 0)
    tests = granger_tests(VARProcess(coefs).simulate(150, seed=0), **SELECT)
    assert tests.order == 3
    assert np.abs(tests.coefs - coefs).mean() < 0.005


@pytest.mark.parametrize("options", [{}, SELECT], ids=str)
def test_what_the_others_determine_is_named(options):
    data = chain().assign(twin=lambda x: 2 * x.c, late=lambda x: x.a.shift()).dropna()
    with pytest.raises(ValueError, match="the pasts of 'c', 'twin' determine each other"):
        granger_test(data, source="c", target="b", order=2, **options)
    partly = granger_test(data, source="a", target="b", order=2, **options)
    assert (partly.df[0], partly.pvalue < 1e-10) == (1, True)
    assert partly.effects.effect.isna().all()
    assert any("'a', 'late' partly determine each other" in note for note in partly.notes)
    assert granger_test(data, source="a", target="late", order=1, **options).pvalue == 0
    assert granger_test(data, source="d", target="late", order=1, **options).pvalue > 0.999


def test_too_many_controls_for_the_rows_are_reported():
    data = unrelated(24, 12)
    data[0] = data.shift(fill_value=0).iloc[:, 1:] @ 3.0 ** np.arange(11)
    assert any(
        "controls of 0" in note for note in granger_test(data, source=1, target=0, order=1, **SELECT).notes
    )


def test_pooled_trials_point_to_the_study_of_subjects():
    test = granger_test([chain(50, seed) for seed in range(3)], source="a", target="b", order=1)
    assert any("fit_subjects" in note for note in test.notes)


def test_series_that_last_long_point_to_augment():
    data = VARProcess(np.diag([0.95, 0.3])).simulate(150, seed=0)
    assert any("past of 0 lasts long" in note for note in granger_tests(data, 1).notes)
    assert not granger_tests(data, 1, augment=1).notes
    assert not granger_test(data, source=1, target=0, order=1).notes
    assert not granger_tests(chain(), 1).notes


def test_least_squares_needs_only_more_rows_than_coefficients():
    assert granger_test(unrelated(48, 2), source=0, target=1, order=12).df == (12, 11)


def test_a_source_that_is_too_nearly_a_copy_to_test_is_named():
    tests = granger_tests(chain().assign(d=lambda x: x.a + 2e-5 * x.d), 1, **SELECT)
    assert set(tests.table.source[tests.table.pvalue.isna()]) == {"a", "d"}
    assert any("determine the past of 'a', 'd'" in note for note in tests.notes)
