"""What every target does."""

from abc import ABC, abstractmethod

from sklearn_aipw._crossfit.crossfit import CrossFit
from sklearn_aipw._crossfit.task import Task
from sklearn_aipw._data.sample import Sample
from sklearn_aipw._stats.influence import Influence
from sklearn_aipw._targets.nuisances import Learners, nuisance_tasks
from sklearn_aipw._targets.subgroups import Subgroups


class Target(ABC):
    """Something to be estimated: it names its tasks, then turns their cross-fit into results."""

    def tasks(self, sample: Sample, learners: Learners) -> list[Task]:
        """What must be cross-fitted. A target that needs just the two nuisances needs no refit."""
        return nuisance_tasks(sample, learners)

    @abstractmethod
    def influence(self, crossfit: CrossFit, subgroups: Subgroups) -> Influence:
        """The estimates with their scores, as a rule from `averaging.average`."""
