"""The two nuisance functions: the tasks that learn them, and their held-out values.

The *outcome model* ``m`` predicts an outcome ``Y`` from the covariates, and learns from the rows
where it is observed. The *observation model* ``pi`` predicts the observed flag ``R`` on all rows.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from sklearn_aipw._crossfit.crossfit import Correction, CrossFit, HeldOut
from sklearn_aipw._crossfit.prepare import Learner
from sklearn_aipw._crossfit.task import Task, TaskName
from sklearn_aipw._data.sample import Sample
from sklearn_aipw._stats.cells import Cells
from sklearn_aipw._stats.contributions import contributions, residuals
from sklearn_aipw._stats.floor import automatic_floor


@dataclass(frozen=True)
class Learners:
    """The caller's choices for the nuisance functions."""

    outcome: Learner
    observation: Learner | None  # None where the probabilities are known
    min_probability: str | float

    @property
    def limits(self) -> list[str]:
        """A warning for each inner split that cannot keep people whole."""
        if self.observation is None:
            return self.outcome.limits
        return self.observation.limits + self.outcome.limits


def outcome_task(outcome: int) -> TaskName:
    return TaskName("outcome", int(outcome))


def observation_task(pattern: int) -> TaskName:
    return TaskName("observation", int(pattern))


def targeted_task(outcome: int) -> TaskName:
    """Under this name a fit keeps the predictions behind an overall mean that was targeted."""
    return TaskName("targeted", int(outcome))


def nuisance_tasks(sample: Sample, learners: Learners) -> list[Task]:
    """An observation model for each pattern, and an outcome model for each outcome."""
    outcomes = sample.outcomes
    several = len(outcomes) > 1
    tasks = []
    for pattern, observed in enumerate(outcomes.observed):
        task = Task(
            observation_task(pattern),
            _source_of_probabilities(sample, learners, pattern),
            target=observed,
            floor=_floor(learners, observed, sample.people.codes),
            subject=outcomes.describe_pattern(pattern) if several else None,
        )
        tasks.append(task)
    for outcome, y in enumerate(outcomes.values):
        task = Task(
            outcome_task(outcome),
            learners.outcome,
            target=y,
            eligible=outcomes.is_observed(outcome),
            subject=outcomes.describe(outcome) if several else None,
        )
        tasks.append(task)
    return tasks


def _source_of_probabilities(
    sample: Sample, learners: Learners, pattern: int
) -> Learner | np.ndarray:
    if sample.outcomes.known_probability is not None:
        return sample.outcomes.known_probability[pattern]
    assert learners.observation is not None
    return learners.observation


def _floor(learners: Learners, observed: np.ndarray, person: np.ndarray) -> float:
    if learners.min_probability != "auto":
        return float(learners.min_probability)
    if learners.observation is None:
        return 0.0  # known probabilities are right, however small
    return automatic_floor(observed, person)


def observation_models(crossfit: CrossFit) -> list[HeldOut]:
    """By pattern."""
    patterns = range(crossfit.sample.outcomes.n_patterns)
    return [crossfit[observation_task(pattern)] for pattern in patterns]


def check_finite_weights(crossfit: CrossFit) -> None:
    """Without a floor, an observed row must have had some chance of being observed."""
    all_observed = crossfit.sample.outcomes.observed
    for observed, model in zip(all_observed, observation_models(crossfit), strict=True):
        if model.task.floor > 0:
            continue
        n_impossible = np.sum(observed & (model.values <= 0).any(axis=0))
        if n_impossible:
            raise ValueError(
                f"observation_model gave a probability of zero to {n_impossible:,} observed rows, "
                "whose weight is then infinite. Use min_probability='auto', or a smoother "
                "classifier."
            )


@dataclass(frozen=True)
class Nuisances:
    """One outcome, with everything that its contributions are made of."""

    y: np.ndarray  # Y, by row
    observed: np.ndarray  # R, by row
    outcome_model: HeldOut
    observation_model: HeldOut
    remedy: Correction | None  # against the product bias, if one was made
    targeted: np.ndarray | None = None  # m*, by repeat and row; NaN where the mean is not targeted

    @classmethod
    def of(cls, crossfit: CrossFit, outcome: int) -> Self:
        outcomes = crossfit.sample.outcomes
        targeted = crossfit.held_out.get(targeted_task(outcome))
        return cls(
            y=outcomes.values[outcome],
            observed=outcomes.is_observed(outcome),
            outcome_model=crossfit[outcome_task(outcome)],
            observation_model=crossfit[observation_task(outcomes.pattern[outcome])],
            remedy=crossfit.corrections.get(outcome_task(outcome)),
            targeted=None if targeted is None else targeted.values,
        )

    @classmethod
    def of_each(cls, crossfit: CrossFit) -> list[Self]:
        """By outcome."""
        return [cls.of(crossfit, outcome) for outcome in range(len(crossfit.sample.outcomes))]

    @property
    def prediction(self) -> np.ndarray:
        """``m``, by repeat and row."""
        return self.outcome_model.values

    @property
    def probability(self) -> np.ndarray:
        """``pi`` before the floor, by repeat and row."""
        return self.observation_model.values

    @property
    def inverse(self) -> np.ndarray:
        """``R / max(pi, floor)``, by repeat and row."""
        return self.observation_model.inverse

    @property
    def correction(self) -> np.ndarray | float:
        """What is added to ``m`` in the contributions, by repeat and row."""
        against_bias = 0.0 if self.remedy is None else self.remedy.values
        if self.targeted is None:
            return against_bias
        return np.where(np.isnan(self.targeted), against_bias, self.targeted - self.prediction)

    def targeted_or(self, values: np.ndarray) -> np.ndarray:
        """``m*`` where the mean is targeted and `values` elsewhere, by repeat and row."""
        if self.targeted is None:
            return values
        return np.where(np.isnan(self.targeted), values, self.targeted)

    def residuals(self) -> np.ndarray:
        """``R (Y - m)``, by repeat and row."""
        return residuals(self.y, self.observed, self.prediction)

    def contributions(self) -> np.ndarray:
        """``m + R (Y - m) / max(pi, floor)``, by repeat and row, with ``m`` corrected."""
        prediction = self.targeted_or(self.prediction + self.correction)
        return contributions(self.y, self.observed, prediction, self.inverse)

    def bias_left(self, cells: Cells) -> np.ndarray:
        """By subgroup: the bias that the correction is likely to have left in the mean."""
        if self.remedy is None:
            return np.zeros(cells.n_subgroups)
        return cells.mean(self.remedy.bias_left)
