"""One linear or logistic model, from the encoded table to predictions.

A table passes through three forms on its way::

    Table --Columns--> raw columns --Scaler--> variables --Basis--> design

Unlike the table, the last three have the rows on their last axis.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np
from scipy.special import expit, logit

from ._basis import INTERCEPT
from ._columns import Columns
from ._encoding import Table
from ._fit import Fit
from ._link import fit_link
from ._people import correlation, people_among, row_weights
from ._posterior import tune
from ._response import Response
from ._ridge import inner_folds
from ._sampling import draw_search_rows
from ._scaling import Scaler, reach_of
from ._search import grow

#: Rows expanded at a time, so that the design of a large table is never held whole.
CHUNK = 4096
#: Fewer rows cannot tell a curve from noise, and get lines alone.
MIN_ROWS_TO_GROW = 8
#: A product gains one factor a round, so the longest takes about this many.
MIN_ROUNDS = 4
#: Each doubling of the rows beyond this earns one more round, as more terms can then be found.
ROWS_FOR_MIN_ROUNDS = 1024
#: MacKay's updates on all the rows. They work on the moments, so their cost is small.
FINAL_UPDATES = 5

#: The variance of the log-odds counts up to this. Where there are no events, the doubt lies all on
#: the far side, and should not pull the probability back to the base rate.
MAX_DOUBT = 1
#: Leaving a row out divides by one less its leverage; the one-step formula fails as that nears 0.
MIN_LEVERAGE_COMPLEMENT = 0.1


class Training:
    """The rows that a model is fitted to, and the sample of them that chooses its terms."""

    def __init__(
        self,
        table: Table,
        y: np.ndarray,
        people: np.ndarray | None,
        logistic: bool,
        rng: np.random.Generator,
    ) -> None:
        self.table = table
        self.y = y
        self.people = people
        self.search = draw_search_rows(y, logistic, rng)
        self.sampled_table = table[self.search.rows]
        self.sampled_y = y[self.search.rows]
        self.sampled_people = people_among(people, self.search.rows)
        self.whole_sizes = None  # as in `Fit`
        if people is not None and self.search.shift:
            self.whole_sizes = np.bincount(people)[people[self.search.rows]]


class Model:
    """Chooses its terms on a sample of the rows, then fits their coefficients on all rows."""

    def __init__(self, logistic: bool) -> None:
        self.logistic = logistic

    def fit(
        self,
        table: Table,
        n_levels: np.ndarray,
        y: np.ndarray,
        people: np.ndarray | None,
        rng: np.random.Generator,
    ) -> "Model":
        """Fit a standardised or 0/1 response. `n_levels` counts the levels of each category."""
        n_rows = len(y)
        training = Training(table, y, people, self.logistic, rng)
        self.columns = Columns(table, n_levels)
        self.scaler = Scaler()

        summaries = self._summarise_wide_columns(training, rng)
        fit = self._fit_lines(training, summaries)
        if fit.basis.n_lines and n_rows >= MIN_ROWS_TO_GROW:
            grow(fit, self.scaler.smooth, self.scaler.binary, _n_rounds(n_rows))
        self._adopt(fit, training)

        if len(training.sampled_y) < n_rows:
            self._use_all_rows(fit, training, summaries)
        if self.logistic:
            self._calibrate(fit, training)
        else:
            self.bounds = reach_of(y.min(), y.max())
        return self

    def predict(self, table: Table) -> np.ndarray:
        """Return the mean of the response, shaped (row,)."""
        return np.concatenate([self._mean(design) for _, design in self._designs(table)])

    def _summarise_wide_columns(self, training: Training, rng: np.random.Generator) -> np.ndarray:
        """Return held-out summaries of the wide columns, if any, shaped (summary, row)."""
        y = training.y
        people = training.people
        if not self.columns.wide:
            return np.empty((0, len(y)))
        # There are no residuals yet, so the weights go by the correlation of the response.
        weight = row_weights(correlation(y - y.mean(), people), people, len(y))
        fold = inner_folds(people, len(y), rng)
        residuals = partial(self._linear_residuals, training)
        return self.columns.fit_wide(training.table, residuals, weight, fold)

    def _fit_lines(self, training: Training, summaries: np.ndarray) -> Fit:
        """Fit the scaler, and a line in each variable, to the sampled rows."""
        raw = self.columns.extract(training.sampled_table, summaries[:, training.search.rows])
        variables = self.scaler.fit_transform(raw)
        y = training.sampled_y
        return Fit(variables, y, training.sampled_people, self.logistic, training.whole_sizes)

    def _linear_residuals(self, training: Training, summaries: np.ndarray) -> np.ndarray:
        """Fit lines, and return every row's residual with the summaries held at their means."""
        self._adopt(self._fit_lines(training, summaries), training)
        at_means = np.broadcast_to(summaries.mean(axis=1, keepdims=True), summaries.shape)
        designs = self._designs(training.table, at_means)
        predictor = np.concatenate([self.coef @ design for _, design in designs])
        if self.logistic:
            return training.y - expit(predictor)
        return training.y - predictor

    def _adopt(self, fit: Fit, training: Training) -> None:
        """Take over the sample's fit, with its intercept moved to suit the whole table."""
        self.basis = fit.basis
        self.root = fit.posterior.root
        self.coef = fit.posterior.coef.copy()
        self.coef[INTERCEPT] += training.search.shift

    def _use_all_rows(self, fit: Fit, training: Training, summaries: np.ndarray) -> None:
        """Take one Newton step from the sample's fit; it is exact for a linear model."""
        weight = row_weights(fit.correlation, training.people, len(training.y))
        response = Response(training.y, weight, self.logistic)
        n_columns = len(self.coef)
        gram = np.zeros((n_columns, n_columns))
        moment = np.zeros(n_columns)
        for rows, design in self._designs(training.table, summaries):
            chunk_gram, chunk_moment = response[rows].moments(design, self.coef @ design)
            gram += chunk_gram
            moment += chunk_moment
        posterior = tune(
            gram, moment, response, self.basis, fit.variances, fit.noise, FINAL_UPDATES
        )
        self.coef = posterior.coef
        self.root = posterior.root

    def _calibrate(self, fit: Fit, training: Training) -> None:
        """Fit the link to the sample's approximate leave-one-out log-odds.

        With `v` the variance of a row's log-odds, `r` its weighted residual and `c` its curvature,
        one Newton step away from the row gives::

            held_out = log_odds - v r / (1 - v c)

        References
        ----------
        Pregibon (1981). Logistic regression diagnostics. Annals of Statistics 9, 705-724.
        """
        log_odds = self.coef @ fit.design
        variance = self._variance(fit.design)
        residual, curvature = fit.response.derivatives(log_odds)
        leverage = variance * curvature
        change = variance * residual / np.maximum(1 - leverage, MIN_LEVERAGE_COMPLEMENT)
        held_out = log_odds - change

        # The class that the sampling thinned is weighted back up to its share of the table.
        shift = training.search.shift
        y = training.sampled_y
        thinned_class = int(shift > 0)
        sampling_weight = np.where(y == thinned_class, np.exp(abs(shift)), 1)
        weight = fit.response.weight * sampling_weight

        base_rate = training.y.mean()
        self.base_log_odds = logit(base_rate)
        self.link = fit_link(held_out - self.base_log_odds, y, weight, base_rate)

    def _mean(self, design: np.ndarray) -> np.ndarray:
        """Return the bounded prediction, or the moderated and calibrated probability.

        Averaging a probability over the posterior would divide its log-odds by
        ``sqrt(1 + variance pi / 8)`` [1]. Here the whole variance is used, because the posterior
        leaves out the doubt about the choice of terms, and the pull is towards the base rate::

            probability = link((log_odds - base_log_odds) / sqrt(1 + variance))

        References
        ----------
        [1] MacKay (1992). The evidence framework applied to classification networks. Neural
            Computation 4, 720-736.
        """
        predictor = self.coef @ design
        if not self.logistic:
            return predictor.clip(*self.bounds)
        excess = predictor - self.base_log_odds
        doubt = self._variance(design).clip(max=MAX_DOUBT)
        return self.link(excess / np.sqrt(1 + doubt))

    def _variance(self, design: np.ndarray) -> np.ndarray:
        """Return the posterior variance of each row's log-odds, ``|root d|^2`` for a row `d`."""
        whitened = self.root @ design  # (column, row)
        return np.einsum("ij,ij->j", whitened, whitened)

    def _designs(
        self, table: Table, summaries: np.ndarray | None = None
    ) -> Iterator[tuple[slice, np.ndarray]]:
        """Yield each chunk's rows and its design. `summaries` is as in `Columns.extract`."""
        for start in range(0, len(table), CHUNK):
            rows = slice(start, start + CHUNK)
            chunk = table
            if len(table) > CHUNK:  # slicing copies a sparse table, so do it only if needed
                chunk = table[rows]
            if summaries is None:
                raw = self.columns.extract(chunk)
            else:
                raw = self.columns.extract(chunk, summaries[:, rows])
            variables = self.scaler.transform(raw)
            yield rows, self.basis.expand(variables)


def _n_rounds(n_rows: int) -> int:
    """Return the most rounds of growth that a table gets."""
    n_doublings = int(np.log2(n_rows / ROWS_FOR_MIN_ROUNDS))
    return MIN_ROUNDS + max(n_doublings, 0)
