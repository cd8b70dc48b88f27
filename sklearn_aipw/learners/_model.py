"""One linear or logistic model, from the encoded table to predictions."""

from collections.abc import Iterator

import numpy as np
from scipy.special import expit, logit

from ._columns import Columns
from ._encoding import Table
from ._fit import Fit
from ._link import fit_link
from ._people import correlation, number_people, row_weights
from ._posterior import tune
from ._response import Response
from ._scaling import REACH, Scaler
from ._search import grow
from ._wide import draw_folds

CHUNK = 4096  # rows expanded at a time
MIN_ROWS_TO_GROW = 8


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
        rows, shift = _search_rows(y, self.logistic, rng)
        sample = table[rows]
        sampled_people = None if people is None else number_people(people[rows])
        self.columns, self.scaler = Columns(table, n_levels), Scaler()

        def fit_lines(summaries: np.ndarray) -> Fit:
            variables = self.scaler.fit_transform(self.columns.extract(sample, summaries[:, rows]))
            return Fit(variables, y[rows], sampled_people, self.logistic)

        def linear_residuals(summaries: np.ndarray) -> np.ndarray:
            self._adopt(fit_lines(summaries), shift)
            flat = np.broadcast_to(summaries.mean(axis=1, keepdims=True), summaries.shape)
            fitted = np.concatenate([self.coef @ d for _, d in self._designs(table, flat)])
            return y - (expit(fitted) if self.logistic else fitted)

        summaries = np.empty((0, len(y)))
        if self.columns.wide:
            weight = row_weights(correlation(y - y.mean(), people), people, len(y))
            fold = draw_folds(people, len(y), rng)
            summaries = self.columns.fit_wide(table, linear_residuals, weight, fold)
        fit = fit_lines(summaries)
        if len(fit.variables) and len(y) >= MIN_ROWS_TO_GROW:
            grow(fit, self.scaler.smooth, self.scaler.binary, max(4, int(np.log2(len(y))) - 6))
        self._adopt(fit, shift)
        if len(sample) < len(y):
            response = Response(y, row_weights(fit.correlation, people, len(y)), self.logistic)
            self._use_all_rows(fit, response, self._designs(table, summaries))
        if self.logistic:
            self._calibrate(fit, y.mean(), shift)
        else:
            self.bounds = y.min() - REACH * np.ptp(y), y.max() + REACH * np.ptp(y)
        return self

    def predict(self, table: Table) -> np.ndarray:
        """Return the mean of the response."""
        return np.concatenate([self._mean(design) for _, design in self._designs(table)])

    def _mean(self, design: np.ndarray) -> np.ndarray:
        predictor = self.coef @ design
        if not self.logistic:
            return predictor.clip(*self.bounds)
        # Averaging over the posterior would divide by sqrt(1 + variance * pi / 8). The whole
        # variance is used because the posterior leaves out the doubt about the choice of terms.
        # It is capped because where there are no events the doubt lies all on the far side.
        doubt = self._variance(design).clip(max=1)
        return self.link((predictor - self.base) / np.sqrt(1 + doubt))

    def _variance(self, design: np.ndarray) -> np.ndarray:
        whitened = self.root @ design
        return np.einsum("ij,ij->j", whitened, whitened)

    def _designs(
        self, table: Table, summaries: np.ndarray | None = None
    ) -> Iterator[tuple[slice, np.ndarray]]:
        for start in range(0, len(table), CHUNK):
            rows = slice(start, start + CHUNK)
            part = table if len(table) <= CHUNK else table[rows]
            raw = self.columns.extract(part, None if summaries is None else summaries[:, rows])
            yield rows, self.basis.expand(self.scaler.transform(raw))

    def _adopt(self, fit: Fit, shift: float) -> None:
        self.basis, self.coef, self.root = fit.basis, fit.posterior.coef.copy(), fit.posterior.root
        self.coef[0] += shift

    def _use_all_rows(
        self, fit: Fit, response: Response, designs: Iterator[tuple[slice, np.ndarray]]
    ) -> None:
        """Take one Newton step from the sample's fit; it is exact for a linear model."""
        gram, moment = np.zeros(self.root.shape), np.zeros(len(self.coef))
        for rows, design in designs:
            gram_part, moment_part = response[rows].moments(design, self.coef @ design)
            gram += gram_part
            moment += moment_part
        posterior = tune(gram, moment, response, self.basis, fit.variances, fit.noise, 5)
        self.coef, self.root = posterior.coef, posterior.root

    def _calibrate(self, fit: Fit, rate: float, shift: float) -> None:
        """Fit the link to the sample's approximate leave-one-out log-odds."""
        predictor, variance = self.coef @ fit.design, self._variance(fit.design)
        residual, curvature = fit.response.derivatives(predictor)
        held_out = predictor - variance * residual / np.maximum(1 - variance * curvature, 0.1)
        y, thinned_class = fit.response.y, shift > 0
        weight = fit.response.weight * np.where(y == thinned_class, np.exp(abs(shift)), 1)
        self.base = logit(rate)
        self.link = fit_link(held_out - self.base, y, weight, rate)


def _search_rows(
    y: np.ndarray, logistic: bool, rng: np.random.Generator
) -> tuple[np.ndarray | slice, float]:
    """Return the rows that choose the terms, and the shift in log-odds that undoes the sampling.

    Their number grows as the root of the whole. A rare class is kept whole if it fits in half.
    """
    size = int(max(2500, 40 * np.sqrt(len(y))))
    if len(y) <= size:
        return slice(None), 0.0
    if not logistic:
        return np.sort(rng.choice(len(y), size, replace=False)), 0.0
    rare_class = y.mean() < 0.5
    rare, common = np.flatnonzero(y == rare_class), np.flatnonzero(y != rare_class)
    n_rare = min(len(rare), size // 2)
    n_common = min(size - n_rare, max(10 * n_rare, 1000))
    rows = [rng.choice(rare, n_rare, replace=False), rng.choice(common, n_common, replace=False)]
    enrichment = np.log(n_rare / len(rare) * len(common) / n_common)
    return np.sort(np.concatenate(rows)), -enrichment if rare_class else enrichment
