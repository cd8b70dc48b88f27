"""The state of a search: a basis, its posterior and its residuals."""

from dataclasses import replace
from itertools import compress

import numpy as np
from scipy.special import logit

from ._basis import Basis, Block
from ._people import correlation, row_weights
from ._posterior import Response, tune

MAX_NEWTON_STEPS = 6


class Fit:
    """A model of the rows that choose the terms. It starts out linear."""

    def __init__(
        self, variables: np.ndarray, y: np.ndarray, people: np.ndarray | None, logistic: bool
    ) -> None:
        self.variables, self.people = variables, people
        self.response = Response(y, np.ones(len(y)), logistic)
        self.basis = Basis(len(variables))
        self.variances = np.full(1 + len(variables), 1 / max(len(variables), 4))
        self.noise = 1.0
        self.predictor = np.full(len(y), logit(y.mean()) if logistic else y.mean())
        self.residual = y - y.mean()
        self.refit(n_updates=6)
        if people is not None:
            self.refit()  # now with the residuals' correlation in place of the response's

    def refit(self, n_updates: int = 4) -> None:
        """Update the row weights, coefficients, variances and residuals for the current basis."""
        errors = self.residual / self.response.weight
        self.correlation = correlation(errors, self.people)
        weight = row_weights(self.correlation, self.people, len(errors))
        if not self.response.logistic:
            weight *= _noise_weights(errors, self.predictor)
        self.response = replace(self.response, weight=weight)
        self.design = self.basis.expand(self.variables)
        if self.response.logistic:
            self._iterate(n_updates // 2)
        else:
            self._newton_step(n_updates)
        self.predictor = self.posterior.coef @ self.design
        self.residual, self.curvature = self.response.derivatives(self.predictor)

    def _iterate(self, n_updates: int) -> None:
        for _ in range(MAX_NEWTON_STEPS):
            self._newton_step(n_updates)
            step = (self.posterior.coef @ self.design - self.predictor).clip(-3, 3)
            self.predictor += step
            if np.abs(step).mean() < 0.05 and np.abs(step).max() < 0.7:
                break

    def _newton_step(self, n_updates: int) -> None:
        gram, moment = self.response.moments(self.design, self.predictor)
        self.posterior = tune(
            gram, moment, self.response, self.basis, self.variances, self.noise, n_updates
        )
        self.variances, self.noise = self.posterior.variances, self.posterior.noise

    def scores(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the residuals and their variances, in single precision for screening.

        Each variance is halfway between the model's and the residual's own square, so that a
        noisy region does not pass for structure.
        """
        spread = (self.noise * self.curvature + self.residual**2) / 2
        return self.residual.astype("f4"), spread.astype("f4")

    def add_block(self, block: Block, variance: float) -> None:
        at = self.basis.first_product
        self.variances = np.concatenate([self.variances[:at], [variance], self.variances[at:]])
        self.basis.blocks.append(block)

    def keep(self, blocks: np.ndarray, products: np.ndarray) -> None:
        """Drop the blocks and products whose entry is false."""
        basis = self.basis
        always = np.ones(basis.first_block, dtype=bool)
        self.variances = self.variances[np.concatenate([always, blocks, products])]
        basis.blocks = list(compress(basis.blocks, blocks))
        basis.products = list(compress(basis.products, products))


def _noise_weights(errors: np.ndarray, predictor: np.ndarray) -> np.ndarray | float:
    """Weight the noisy rows down if errors clearly vary with the prediction, as costs do."""
    size, level = np.abs(errors), predictor - predictor.mean()
    products = (size - size.mean()) * level
    if products.sum() ** 2 <= 9 * (products @ products) + 1e-12:
        return 1.0
    relative_size = 1 + level * products.sum() / (level @ level * size.mean())
    weight = relative_size.clip(1, 4) ** -2
    return weight / weight.mean()
