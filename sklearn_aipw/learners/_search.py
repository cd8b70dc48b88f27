"""Growing the basis: fit, look for structure in the residuals, add it, prune, and repeat."""

from dataclasses import replace

import numpy as np
from scipy.special import logit

from ._basis import Basis, Waves
from ._people import correlation, row_weights
from ._posterior import Moments, Posterior, Response, tune

MAX_NEWTON_STEPS = 6


class Fit:
    """A model and its residuals on the rows that choose the structure. It starts out linear."""

    posterior: Posterior

    def __init__(self, variables: np.ndarray, response: Response) -> None:
        self.variables, self.response = variables, response
        self.basis = Basis(len(variables))
        mean = response.y.mean()
        self.predictor = np.full(len(response.y), logit(mean) if response.logistic else mean)
        self.residual = response.weight * (response.y - mean)
        self.noise = 1.0
        self.variances = np.full(1 + len(variables), 1 / max(len(variables), 4))
        self.refit(n_updates=6)
        if response.people is not None:
            self.refit()

    def refit(self, n_updates: int = 4) -> None:
        """Update the row weights, coefficients and variances for the current basis."""
        people, weight = self.response.people, self.response.weight
        self.correlation = correlation(self.residual / weight, people)
        weight = row_weights(self.correlation, people, len(weight))
        self.response = replace(self.response, weight=weight)
        self.design = self.basis.expand(self.variables)
        logistic = self.response.logistic
        for _ in range(MAX_NEWTON_STEPS if logistic else 1):
            moments = Moments.of(self.design, self.response, self.predictor)
            self.posterior = tune(
                moments, self.basis, self.variances, self.noise, n_updates // (1 + logistic)
            )
            self.variances, self.noise = self.posterior.variances, self.posterior.noise
            step = self.posterior.coef @ self.design - self.predictor
            if logistic:
                step = step.clip(-3, 3)
            self.predictor = self.predictor + step
            if np.abs(step).mean() < 0.05 and np.abs(step).max() < 0.7:
                break
        self.predictor = self.posterior.coef @ self.design
        self.residual, self.curvature = self.response.derivatives(self.predictor)

    @property
    def spread(self) -> np.ndarray:
        """Each residual's variance: halfway between the model's and its own square."""
        return ((self.noise * self.curvature + self.residual**2) / 2).astype("f4")
