"""The state of a search: a basis, its posterior and its residuals."""

from dataclasses import replace
from itertools import compress

import numpy as np
from scipy.special import logit

from ._basis import Basis
from ._blocks import Block
from ._people import case_control_weights, correlation, row_weights
from ._posterior import tune
from ._response import Response

# How many of MacKay's updates a refit makes. Each refit starts where the last one stopped, so none
# needs to converge; the further the variances are from settled, the more it gets.
MANY_UPDATES = 6  # they start from a guess
SOME_UPDATES = 4  # most of them are settled
FEW_UPDATES = 2  # terms were only dropped

#: At first the lines share a prior variance of one, the response's, but none gets over a quarter.
MIN_LINES_SHARING = 4

# Newton's method for the logistic model, in log-odds. It too starts from the last fit.
MAX_NEWTON_STEPS = 6
MAX_MOVE = 3  # of one row in one step: the quadratic approximation holds only nearby
SETTLED_MEAN_MOVE = 0.05  # moves a probability by about 0.01 at most
SETTLED_MAX_MOVE = 0.7  # no row's odds have much more than doubled

#: Times the noise, this is added to a score's variance, so that a constant column has no strength.
SCORE_GUARD = 1e-6

#: Errors must grow with the prediction by this many standard errors, which chance rarely gives.
NOISE_TREND_Z = 3
#: No row is taken for over four times as noisy as the average, so weights differ at most 16-fold.
MAX_RELATIVE_ERROR = 4
#: A squared trend below this is rounding error, as when the fit is exact.
NEGLIGIBLE_TREND = 1e-12


class Fit:
    """A model of the rows that choose the terms. It starts out linear.

    Attributes
    ----------
    variables : ndarray of shape (variable, row)
    design : ndarray of shape (column, row)
        The basis, expanded at the last refit.
    variances : ndarray of shape (term,)
        The prior variances. They follow the basis as terms come and go between refits.
    predictor, residual, curvature : ndarray of shape (row,)
        The linear predictor, and `Response.derivatives` there. The last two carry the weights.
    noise : float
        The residual variance; 1 for a logistic model.
    correlation : float
        The correlation between two residuals of one person.
    whole_sizes : ndarray of shape (row,) or None
        If the rows were drawn by class, how many rows each one's person has in the whole table.
    """

    def __init__(
        self,
        variables: np.ndarray,
        y: np.ndarray,
        people: np.ndarray | None,
        logistic: bool,
        whole_sizes: np.ndarray | None = None,
    ) -> None:
        n_lines = len(variables)
        self.variables = variables
        self.people = people
        self.whole_sizes = whole_sizes
        self.response = Response(y, np.ones(len(y)), logistic)
        self.basis = Basis(n_lines)
        self.variances = np.full(1 + n_lines, 1 / max(n_lines, MIN_LINES_SHARING))
        self.noise = 1.0

        intercept = y.mean()
        if logistic:
            intercept = logit(intercept)
        self.predictor = np.full(len(y), intercept)
        self.residual = y - y.mean()

        self.refit(MANY_UPDATES)
        if people is not None:
            self.refit(SOME_UPDATES)  # with the residuals' correlation in place of the response's

    def refit(self, n_updates: int) -> None:
        """Update the row weights, coefficients, variances and residuals for the current basis."""
        self._reweight()
        self.design = self.basis.expand(self.variables)
        if self.response.logistic:
            self._iterate(n_updates // 2)  # fewer updates a step, as there are several steps
        else:
            self._newton_step(n_updates)  # one step solves least squares
        self.predictor = self.posterior.coef @ self.design
        self.residual, self.curvature = self.response.derivatives(self.predictor)

    def _reweight(self) -> None:
        """Weight the rows for their person's design effect, and for uneven noise."""
        errors = self.residual / self.response.weight
        self.correlation = correlation(errors, self.people)
        if self.whole_sizes is None:
            weight = row_weights(self.correlation, self.people, len(errors))
        else:
            y = self.response.y
            weight = case_control_weights(self.correlation, self.people, self.whole_sizes, y)
        if not self.response.logistic:
            weight *= _noise_weights(errors, self.predictor)
        self.response = replace(self.response, weight=weight)

    def _iterate(self, n_updates: int) -> None:
        """Take Newton steps until the log-odds settle."""
        for _ in range(MAX_NEWTON_STEPS):
            self._newton_step(n_updates)
            proposed = self.posterior.coef @ self.design
            move = (proposed - self.predictor).clip(-MAX_MOVE, MAX_MOVE)
            self.predictor += move
            distance = np.abs(move)
            if distance.mean() < SETTLED_MEAN_MOVE and distance.max() < SETTLED_MAX_MOVE:
                break

    def _newton_step(self, n_updates: int) -> None:
        gram, moment = self.response.moments(self.design, self.predictor)
        self.posterior = tune(
            gram, moment, self.response, self.basis, self.variances, self.noise, n_updates
        )
        self.variances = self.posterior.variances
        self.noise = self.posterior.noise

    def scores(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the residuals and their variances, in single precision for screening.

        Each variance, or "spread", is halfway between the model's and the residual's own square,
        so that a noisy region does not pass for structure.
        """
        spread = (self.noise * self.curvature + self.residual**2) / 2
        return self.residual.astype(np.float32), spread.astype(np.float32)

    @property
    def guard(self) -> float:
        """What to add to a score's variance before dividing by it."""
        return SCORE_GUARD * self.noise

    def strength(self, columns: np.ndarray) -> np.ndarray:
        """Return the squared score statistic of each centred column. Rows are the last axis.

        For a column `z`, and the residuals and spreads of `scores`::

            strength = (sum z residual)^2 / sum z^2 spread

        It is about chi-squared on one degree of freedom if `z` explains nothing. It is lower where
        the model's own terms imitate `z`, since the denominator makes no allowance for them.

        References
        ----------
        Rao (1948). Large sample tests of statistical hypotheses concerning several parameters with
        applications to problems of estimation. Proceedings of the Cambridge Philosophical Society
        44, 50-57.
        """
        residual, spread = self.scores()
        score = columns @ residual
        variance = columns**2 @ spread
        return score**2 / (variance + self.guard)

    def add_block(self, block: Block, variance: float) -> None:
        """Add a block after the others, with a first guess at its prior variance."""
        end = self.basis.block_terms.stop
        self.variances = np.concatenate([self.variances[:end], [variance], self.variances[end:]])
        self.basis.blocks.append(block)

    def keep(self, blocks: np.ndarray, products: np.ndarray) -> None:
        """Drop the blocks and products whose entry is false."""
        basis = self.basis
        intercept_and_lines = np.ones(1 + basis.n_lines, dtype=bool)
        self.variances = self.variances[np.concatenate([intercept_and_lines, blocks, products])]
        basis.blocks = list(compress(basis.blocks, blocks))
        basis.products = list(compress(basis.products, products))


def _noise_weights(errors: np.ndarray, predictor: np.ndarray) -> np.ndarray | float:
    """Weight the noisy rows down if errors clearly vary with the prediction, as costs do.

    The absolute errors are regressed on the prediction, as in Glejser's test. If the slope is
    clear, a row's weight is proportional to ``1 / s^2``, where `s` is its fitted absolute error
    over the mean one. `s` is at least 1: the line nears zero at its quiet end, where a few rows
    would take all the weight.

    References
    ----------
    Glejser (1969). A new test for heteroskedasticity. Journal of the American Statistical
    Association 64, 316-323.
    """
    size = np.abs(errors)
    level = predictor - predictor.mean()
    cross_products = (size - size.mean()) * level
    trend = cross_products.sum()
    trend_variance = cross_products @ cross_products
    if trend**2 <= NOISE_TREND_Z**2 * trend_variance + NEGLIGIBLE_TREND:
        return 1.0
    # The regression's slope is trend / (level @ level).
    relative_size = 1 + level * trend / (level @ level * size.mean())
    weight = relative_size.clip(1, MAX_RELATIVE_ERROR) ** -2
    return weight / weight.mean()
