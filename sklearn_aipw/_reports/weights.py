"""Whether the weights ``R / pi`` average 1, as they should, and how uneven they are."""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtr

from sklearn_aipw._crossfit.crossfit import CrossFit
from sklearn_aipw._stats.cells import Cells
from sklearn_aipw._stats.design import Design
from sklearn_aipw._stats.variance import weighted_means
from sklearn_aipw._targets.nuisances import observation_models, observation_task

_FALSE_ALARMS = 0.002  # over all patterns and subgroups together
_TOLERATED_MISFIT = 0.02  # a large study can detect less, but that much moves no estimate
_TINY = 1e-12  # the least probability or standard error by which anything is divided


@dataclass(frozen=True)
class MeanWeight:
    """The mean of ``R / pi``. Arrays are by pattern and subgroup."""

    mean: np.ndarray
    z: np.ndarray  # its distance from 1, in standard errors
    degrees_of_freedom: np.ndarray

    @property
    def misfits(self) -> np.ndarray:
        """Whether it is clearly not 1, by a t test with Bonferroni's correction."""
        p_value = 2 * stdtr(self.degrees_of_freedom, -np.abs(self.z))
        is_clear = p_value < _FALSE_ALARMS / self.z.size
        return is_clear & (np.abs(self.mean - 1) > _TOLERATED_MISFIT)


def mean_weight(crossfit: CrossFit, cells: Cells) -> MeanWeight:
    models = observation_models(crossfit)
    shape = (len(models), cells.n_subgroups)
    means = weighted_means([model.inverse for model in models], cells)
    mean = means.estimate.reshape(shape)

    # A small subgroup can be wholly observed by chance, and then its own spread is near zero. So
    # the variance is at least that of independent rows at the subgroup's typical probability.
    typical = np.array(
        [np.maximum(cells.mean(model.values.mean(axis=0)), model.task.floor) for model in models]
    )
    sum_of_squared_shares = cells.mean(cells.row_share)
    by_chance = sum_of_squared_shares * (1 / np.maximum(typical, _TINY) - 1)
    variance = np.maximum(means.variance.reshape(shape), by_chance)

    z = (mean - 1) / np.maximum(np.sqrt(variance), _TINY)
    return MeanWeight(mean, z, means.degrees_of_freedom.reshape(shape))


def effective_people(crossfit: CrossFit, pattern: int) -> tuple[float, int]:
    """Kish's number of people under the weights ``w R / pi``, and the number with such a weight."""
    sample = crossfit.sample
    inverse = crossfit[observation_task(pattern)].inverse.mean(axis=0)
    people = Cells(Design(sample.design.weight, sample.people.codes))
    n_observed = np.count_nonzero(people.shares_of(inverse))
    return float(people.effective_size(inverse)[0]), int(n_observed)
