"""Who counts for how much, and which rows are independent of which."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Design:
    """The rows' weights in the average, and the independent units that the variance counts.

    The units are the clusters, or else the people, or else the rows. A design says who counts, and
    nothing about who trains: a row of zero weight still helps to fit the learners.
    """

    weight: np.ndarray  # by row
    unit: np.ndarray  # by row, numbered from 0
    stratum: np.ndarray | None = None  # by unit, numbered from 0

    def mean(self, values: np.ndarray, times: np.ndarray | None = None) -> float:
        """The weighted mean of a value for each row, with the weights multiplied by `times`."""
        weight = self.weight
        if times is not None:
            weight = weight * times
        return float(np.average(values, weights=weight))
