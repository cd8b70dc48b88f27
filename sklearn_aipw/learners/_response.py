"""The likelihood, normal or logistic: its derivatives, and the equations of a Newton step."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

#: A row that is predicted badly with great confidence has almost no curvature, and would ask for a
#: huge step. With at least this much curvature per unit of residual, it asks for at most 500.
MIN_CURVATURE_PER_RESIDUAL = 0.002
#: Keeps the curvature positive where a probability has rounded to 0 or 1.
MIN_CURVATURE = 1e-9


@dataclass(frozen=True)
class Response:
    """A standardised or 0/1 response, with each row's weight."""

    y: np.ndarray  # (row,)
    weight: np.ndarray  # (row,)
    logistic: bool

    def __getitem__(self, rows: slice) -> "Response":
        return Response(self.y[rows], self.weight[rows], self.logistic)

    def derivatives(self, predictor: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return each row's weighted residual and its curvature, at a linear predictor.

        They are the first derivative of the row's log likelihood in the predictor, and minus the
        second::

            normal:    w (y - predictor)   and   w
            logistic:  w (y - p)           and   w p (1 - p),   with p = expit(predictor)
        """
        if not self.logistic:
            return self.weight * (self.y - predictor), self.weight
        probability = expit(predictor)
        residual = self.y - probability
        least_curvature = MIN_CURVATURE_PER_RESIDUAL * np.abs(residual) + MIN_CURVATURE
        curvature = np.maximum(probability * (1 - probability), least_curvature)
        return self.weight * residual, self.weight * curvature

    def moments(self, design: np.ndarray, predictor: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return both sides of the normal equations for a Newton step from the predictor.

        With `D` the design, shaped (column, row), `c` the curvatures and `r` the weighted
        residuals, this is a step of iteratively reweighted least squares::

            gram   = D diag(c) D'            (column, column)
            moment = D (c predictor + r)     (column,)

        References
        ----------
        McCullagh and Nelder (1989). Generalized Linear Models, 2nd edition. Chapman and Hall.
        """
        residual, curvature = self.derivatives(predictor)
        scaled = design * np.sqrt(curvature)
        gram = scaled @ scaled.T
        moment = design @ (curvature * predictor + residual)
        return gram, moment
