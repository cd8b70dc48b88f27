"""One linear or logistic model, from the encoded table to predictions."""

from collections.abc import Iterator

import numpy as np
from scipy.special import expit

from ._columns import Columns
from ._encoding import Table
from ._growth import Search
from ._people import correlation, number_people, row_weights
from ._posterior import Moments, Response, total, tune
from ._scaling import REACH, Scaler
from ._search import Fit

CHUNK = 4096
USE_INDEX = True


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
        sample, size = table[rows], len(y[rows])
        response = Response(
            y[rows],
            self.logistic,
            np.ones(size),
            None if people is None else number_people(people[rows]),
        )
        self.columns, self.scaler = Columns(table, n_levels), Scaler()
        self.index: np.ndarray | None = None
        summaries = np.empty((0, len(y)))

        def fit_lines() -> Fit:
            raw = self.columns.extract(sample, summaries[:, rows])
            fit = Fit(self.scaler.fit_transform(raw), response)
            self._adopt(fit, shift)
            return fit

        def residuals() -> np.ndarray:
            fit_lines()
            fitted = np.concatenate([self.coef @ d for _, d in self._designs(table, summaries)])
            return y - (expit(fitted) if self.logistic else fitted)

        if self.columns.wide:
            weight = row_weights(correlation(y - y.mean(), people), people, len(y))
            fold = (
                rng.permutation(len(y))
                if people is None
                else rng.permutation(people.max() + 1)[people]
            )
            summaries = self.columns.fit_wide(table, residuals, weight, fold)
        fit = fit_lines()
        if len(fit.variables) and size >= 8:
            smooth, binary = self.scaler.smooth, self.scaler.binary
            if USE_INDEX and self._add_index(fit):
                smooth, binary = np.append(smooth, True), np.append(binary, False)
            Search(fit, smooth, binary).run()
            self._adopt(fit, shift)
        if size < len(y):
            everyone = Response(y, self.logistic, row_weights(fit.correlation, people, len(y)))
            moments = total(
                Moments.of(design, everyone[chunk], self.coef @ design)
                for chunk, design in self._designs(table, summaries)
            )
            posterior = tune(moments, self.basis, fit.variances, fit.noise, 5)
            self.coef, self.root = posterior.coef, posterior.root
        return self

    def predict(self, table: Table) -> np.ndarray:
        """Return the posterior mean of the response."""
        return np.concatenate([self._mean(design) for _, design in self._designs(table)])

    def _mean(self, design: np.ndarray) -> np.ndarray:
        predictor = self.coef @ design
        if not self.logistic:
            return predictor
        spread = self.root @ design
        return expit(predictor / np.sqrt(1 + np.pi / 8 * np.einsum("ij,ij->j", spread, spread)))

    def _adopt(self, fit: Fit, shift: float) -> None:
        self.basis, self.coef, self.root = fit.basis, fit.posterior.coef.copy(), fit.posterior.root
        self.coef[0] += shift

    def _add_index(self, fit: Fit) -> bool:
        """Offer the linear predictor as one more variable, so that its curve can act as a link."""
        slopes = fit.posterior.coef[1:]
        values = slopes @ fit.variables
        if (
            fit.posterior.freedom[1:].sum() < 1.5
            or np.sort(slopes**2)[:-1].sum() < 0.05 * slopes @ slopes
            or values.std() < 1e-6
        ):
            return False
        self.index = slopes / values.std()
        values /= values.std()
        reach = REACH * np.ptp(values)
        self.index_bounds = values.min() - reach, values.max() + reach
        fit.variables = self._with_index(fit.variables)
        return True

    def _with_index(self, variables: np.ndarray) -> np.ndarray:
        if self.index is None:
            return variables
        values = (self.index @ variables).clip(*self.index_bounds)
        return np.concatenate([variables, values[None]], dtype="f4")

    def _designs(
        self, table: Table, summaries: np.ndarray | None = None
    ) -> Iterator[tuple[slice, np.ndarray]]:
        for start in range(0, len(table), CHUNK):
            chunk = slice(start, start + CHUNK)
            raw = self.columns.extract(
                table[chunk], None if summaries is None else summaries[:, chunk]
            )
            yield chunk, self.basis.expand(self._with_index(self.scaler.transform(raw)))


def _search_rows(
    y: np.ndarray, logistic: bool, rng: np.random.Generator
) -> tuple[np.ndarray | slice, float]:
    """Return the rows that choose the terms, and the shift in log-odds that undoes the sampling.

    Their number grows as the root of the whole. A rare class is kept whole if it fits in half.
    """
    size = int(max(2500, 30 * np.sqrt(len(y))))
    if len(y) <= size:
        return slice(None), 0.0
    if not logistic:
        return np.sort(rng.choice(len(y), size, replace=False)), 0.0
    rare_class = int(y.mean() < 0.5)
    rare, common = np.flatnonzero(y == rare_class), np.flatnonzero(y != rare_class)
    n_rare = min(len(rare), size // 2)
    n_common = min(size - n_rare, max(10 * n_rare, 1000))
    rows = [rng.choice(rare, n_rare, replace=False), rng.choice(common, n_common, replace=False)]
    enrichment = np.log(n_rare / len(rare) * len(common) / n_common)
    return np.sort(np.concatenate(rows)), -enrichment if rare_class else enrichment
