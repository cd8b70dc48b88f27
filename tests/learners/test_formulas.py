"""Each stated formula of the default learners, against an independent calculation."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, sparse, stats
from scipy.special import expit, logit
from sklearn.linear_model import Ridge

from sklearn_aipw.learners._basis import Basis
from sklearn_aipw.learners._cuts import Cuts
from sklearn_aipw.learners._factors import LINE, Factor
from sklearn_aipw.learners._link import fit_link
from sklearn_aipw.learners._people import correlation, row_weights
from sklearn_aipw.learners._posterior import tune
from sklearn_aipw.learners._response import Response
from sklearn_aipw.learners._ridge import N_FOLDS, cross_fit_ridge, inner_folds
from sklearn_aipw.learners._sampling import draw_search_rows
from sklearn_aipw.learners._wide import WideColumns


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_correlation_is_the_share_of_variance_between_people(rng):
    people = np.arange(5000).repeat(rng.integers(1, 8, 5000))
    residual = rng.normal(0, 1, 5000)[people] + rng.normal(0, 2, len(people))
    assert correlation(residual, people) == pytest.approx(1 / 5, abs=0.02)


def test_a_row_counts_as_one_over_its_design_effect():
    people = np.array([0, 1, 1, 1])
    assert_allclose(row_weights(0.5, people, 4), [1, 1 / 2, 1 / 2, 1 / 2])


def test_tuning_maximises_the_marginal_likelihood(rng):
    x = rng.normal(size=60)
    y = rng.normal(3 + 0.5 * x)
    basis = Basis(n_lines=0, products=[(Factor(0, LINE),)])
    response = Response(y, np.ones(60), logistic=False)
    gram, moment = response.moments(np.array([np.ones(60), x]), np.zeros(60))
    posterior = tune(gram, moment, response, basis, np.ones(2), noise=1.0, n_updates=100)

    def minus_log_likelihood(log_variances):
        variance, noise = np.exp(log_variances)
        covariance = variance * np.outer(x, x) + noise * np.eye(60)
        contrasts = np.diff(np.eye(60), axis=0)  # they remove the intercept, whose prior is flat
        law = stats.multivariate_normal(cov=contrasts @ covariance @ contrasts.T)
        return -law.logpdf(contrasts @ y)

    best = optimize.minimize(minus_log_likelihood, [0, 0], method="Nelder-Mead")
    assert_allclose([posterior.variances[1], posterior.noise], np.exp(best.x), rtol=1e-3)


def test_the_best_cut_lies_at_a_jump():
    x = np.array([3.0, 0.0, 5.0, 1.0, 4.0, 2.0])
    residual = np.where(x > 1, 1.0, -2.0)
    cuts = Cuts(x[None], smooth=np.array([True]))
    (gap,), (strength,) = cuts.best(residual, spread=np.ones(6))
    assert cuts.midpoint(0, gap) == 1.5
    assert strength == pytest.approx(4**2 / (2 * 4 / 6 + 0.01 * 6))


def test_the_link_recovers_both_asymptotes(rng):
    log_odds = rng.uniform(-7, 7, 200_000)
    probability = 0.1 + 0.7 * expit(log_odds)
    y = rng.binomial(1, probability)
    link = fit_link(log_odds, y, np.ones(len(y)), y.mean())
    assert_allclose([link.floor, link.gap], [0.1, 0.2], atol=0.01)
    assert_allclose(link(log_odds), probability, atol=0.01)


@pytest.mark.parametrize("rate", [0.01, 0.99])
def test_the_shift_undoes_sampling_by_class(rng, rate):
    y = rng.binomial(1, rate, 50_000).astype(float)
    rows, shift = draw_search_rows(y, logistic=True, rng=rng)
    assert abs(shift) > 1
    assert logit(y[rows].mean()) + shift == pytest.approx(logit(y.mean()))


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_wide_columns_act_as_if_centred_and_scaled(rng, container):
    matrix = rng.normal(size=(40, 6)) * (rng.random((40, 6)) < 0.4)
    matrix[:, 0] = np.abs(matrix[:, 0])  # its minimum is a zero that is not stored
    weight = rng.random(40)
    Z = (matrix - np.average(matrix, axis=0, weights=weight)) / np.ptp(matrix, axis=0)
    columns = WideColumns(container(matrix), weight)
    assert_allclose(columns.times(np.eye(6)), Z)
    assert_allclose(columns.scores(np.eye(40)), Z.T)
    assert_allclose(columns.sums_of_squares(weight**2), weight**2 @ Z**2)


def test_the_summary_is_near_a_ridge_fit_with_the_true_penalty(rng):
    matrix = rng.normal(size=(1000, 300))
    y = rng.normal(matrix @ rng.normal(0, 0.05, 300))
    ours = cross_fit_ridge(WideColumns(matrix, np.ones(1000)), y, inner_folds(None, 1000, rng))
    ideal = Ridge(alpha=1 / 0.05**2).fit(matrix, y)
    assert np.corrcoef(ours.coef, ideal.coef_)[0, 1] > 0.97


def test_inner_folds_keep_people_whole_and_are_even(rng):
    people = rng.permutation(np.arange(20).repeat(3))
    fold = inner_folds(people, len(people), rng)
    assert len(set(zip(people, fold, strict=True))) == 20
    assert np.bincount(fold).tolist() == [60 // N_FOLDS] * N_FOLDS
