"""The population mean."""

from sklearn_aipw._crossfit.crossfit import CrossFit
from sklearn_aipw._stats.influence import Influence
from sklearn_aipw._targets.averaging import average
from sklearn_aipw._targets.nuisances import Nuisances
from sklearn_aipw._targets.subgroups import Subgroups
from sklearn_aipw._targets.target import Target


class Mean(Target):
    """``E[Y]``, as the weighted mean of the contributions ``m + R (Y - m) / pi``."""

    def influence(self, crossfit: CrossFit, subgroups: Subgroups) -> Influence:
        columns = [nuisances.contributions() for nuisances in Nuisances.of_each(crossfit)]
        return average(columns, crossfit, subgroups)
