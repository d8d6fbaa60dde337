"""The factors' smoother, filter and estimation, against the joint Gaussian distribution written out."""

import numpy as np
import pytest
from scipy import sparse, stats

from dwgref.design.design import Design
from dwgref.design.equations import Equations
from dwgref.design.lags import Lags
from dwgref.factors.estimation import estimate
from dwgref.factors.filtering import Filter
from dwgref.factors.model import Courses, FactorModel
from dwgref.factors.sample import Sample
from dwgref.factors.smoothing import smooth
from dwgref.series.cohorts import Cohorts
from tests.disguises import persistent

N, COUNT, WINDOW, FIRST = 5, 2, 4, 12
RNG = np.random.default_rng(0)
LOADINGS, PRECISIONS = RNG.standard_normal((WINDOW * COUNT, N)), RNG.uniform(0.5, 2, N)
DYNAMICS = np.array([[-0.2, 0.1], [0.0, 0.1], [0.6, 0.2], [-0.3, 0.4]])


def prior(n_slots, shock_weights):
    """The covariance of all the factors, from their responses to each shock."""
    courses = np.zeros((n_slots * COUNT, n_slots + 2, COUNT))
    shocks = np.diag(np.repeat(shock_weights, COUNT) ** -0.5).reshape(-1, n_slots, COUNT)
    for slot in range(n_slots):
        courses[:, slot + 2] = (
            courses[:, slot : slot + 2].reshape(len(courses), -1) @ DYNAMICS + shocks[:, slot]
        )
    responses = courses[:, 2:].reshape(len(courses), -1)
    return responses.T @ responses


def observation(n_slots, seen):
    matrix = np.zeros((len(seen), N, n_slots * COUNT))
    for row, slot in enumerate(seen):
        matrix[row, :, (slot + 1 - WINDOW) * COUNT : (slot + 1) * COUNT] = LOADINGS.T
    return matrix.reshape(-1, n_slots * COUNT)


@pytest.mark.parametrize("missing", [0, 0.3])
def test_the_smoother_gives_the_conditional_distribution_and_the_likelihood(missing):
    rng, slots = np.random.default_rng(1), FIRST + np.arange(400)
    rows = np.delete(np.arange(2, 400), [50, 51, 200])
    weights, remainders = rng.uniform(0.5, 2, len(rows)), 3 * rng.standard_normal((len(rows), N))
    model = FactorModel(LOADINGS, DYNAMICS, PRECISIONS, np.eye(WINDOW * COUNT))
    counted = rng.random(remainders.shape) >= missing
    signals, uncounted = remainders * counted * PRECISIONS @ LOADINGS.T, sparse.coo_array(~counted)
    courses, gain = smooth(model, signals, slots, rows, weights, uncounted if missing else None)

    shock_weights = np.ones(slots[-1] + 1)
    shock_weights[slots[rows]] = weights
    factors, seen = prior(len(shock_weights), shock_weights), observation(len(shock_weights), slots[rows])
    seen, remainders = seen[counted.ravel()], remainders[counted]
    noise = 1 / np.outer(weights, PRECISIONS)[counted]
    joint = seen @ factors @ seen.T + np.diag(noise)
    regression = np.linalg.solve(joint, seen @ factors).T
    np.testing.assert_allclose(courses.mean.ravel(), regression @ remainders.ravel(), atol=1e-9)

    with_factors = stats.multivariate_normal(cov=stats.Covariance.from_cholesky(np.linalg.cholesky(joint)))
    alone = stats.norm.logpdf(remainders.ravel(), scale=np.sqrt(noise)).sum()
    assert gain == pytest.approx(2 * (with_factors.logpdf(remainders.ravel()) - alone))

    posterior = factors - regression @ seen @ factors
    windows = [slice((slot + 1 - WINDOW) * COUNT, (slot + 1) * COUNT) for slot in slots[rows]]
    expected = np.mean([posterior[window, window] for window in windows], axis=0)
    drawn = np.cov(courses.state_errors(rows).reshape(-1, WINDOW * COUNT).T)
    np.testing.assert_allclose(drawn, expected, atol=0.08 * expected.max())


@pytest.mark.parametrize("missing", [0, 0.3])
def test_the_filter_predicts_from_the_earlier_rows_of_its_run_alone(missing):
    n_slots, rows = 100, np.r_[0:9, 20:26]
    factors, remainders = prior(n_slots, np.ones(n_slots)), np.random.default_rng(2).standard_normal((15, N))
    stationary = factors[-WINDOW * COUNT :, -WINDOW * COUNT :]
    kalman = Filter.of(FactorModel(LOADINGS, DYNAMICS, PRECISIONS, stationary))
    counted = np.random.default_rng(3).random(remainders.shape) >= missing
    predicted, _ = kalman.run(remainders * counted, rows, counted)

    assert not predicted[[0, 9]].any()
    for earlier in (slice(0, 8), slice(9, 14)):
        count = earlier.stop - earlier.start
        seen = observation(n_slots, np.arange(n_slots - 1 - count, n_slots - 1))[counted[earlier].ravel()]
        joint = seen @ factors @ seen.T + np.diag(np.tile(1 / PRECISIONS, (count, 1))[counted[earlier]])
        expected = factors @ seen.T @ np.linalg.solve(joint, remainders[earlier][counted[earlier]])
        np.testing.assert_allclose(predicted[earlier.stop], expected[-WINDOW * COUNT :], atol=1e-5)


@pytest.mark.parametrize("late", [0, 4])
def test_estimation_recovers_a_known_model(late):
    """Least squares without the factor gets the own lags badly wrong."""
    rng, n, rows = np.random.default_rng(3), 12, np.arange(1, 3000)
    course, loadings = persistent(rng, 3000, 0.8), rng.uniform(0.7, 1.3, n)
    x = course[:, None] * loadings + rng.standard_normal((3000, n))
    for t in rows:
        x[t] += 0.3 * x[t - 1]
    has = (np.arange(3000)[:, None] >= 1500) | (np.arange(n) >= late)
    x *= np.roll(has, -1, axis=0)
    design = Design(Lags(x.__getitem__, n, 1), rows, lambda rows: np.ones((len(rows), 1)))
    guess = np.r_[np.zeros(FIRST), x.mean(axis=1) / x.mean(axis=1).std()][:, None]
    start = Courses(FIRST + np.arange(3000), guess, 0.2 * rng.standard_normal((1, *guess.shape)), 3)
    sample = Sample(Equations(design, Cohorts.of(has)), np.ones(len(rows)), np.ones(n, dtype=bool))
    found = estimate(sample, np.eye(n, dtype=bool), start)

    assert (design.moments.cross.diagonal() / design.moments.gram.diagonal()).min() > 0.5
    np.testing.assert_allclose(found.sparse.filters.values, 0.3, atol=0.06)
    np.testing.assert_allclose(found.model.precisions, 1, atol=0.1)
    common = found.courses.states(rows) @ found.model.loadings
    assert np.sqrt(np.mean((common - course[rows, None] * loadings) ** 2)) < 0.3


def test_an_explosive_factor_is_brought_back_to_a_random_walk():
    dynamics = np.array([[-0.55], [1.6]])  # its roots are 1.1 and 0.5
    model = FactorModel(np.ones((3, N)), dynamics, PRECISIONS, np.eye(3))
    older, newer = model.not_explosive().dynamics[:, 0]
    np.testing.assert_allclose(np.roots([1, -newer, -older]), [1, 0.5 / 1.1])
