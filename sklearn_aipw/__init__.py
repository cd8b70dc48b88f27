"""The population mean of a partly observed outcome, by cross-fitted AIPW."""

from sklearn_aipw._crossfit.splitter import PersonKFold
from sklearn_aipw._estimators.compare import compare_learners
from sklearn_aipw._estimators.mean import AIPWMeanEstimator
from sklearn_aipw._reports.diagnostics import Diagnostics
from sklearn_aipw._results.means import Means
from sklearn_aipw.exceptions import AIPWWarning, LearnerError
from sklearn_aipw.learners import AdaptiveClassifier, AdaptiveRegressor
from sklearn_aipw.learners._local_linear import LocalLinearRegressor

__version__ = "0.1.0"

__all__ = [
    "AIPWMeanEstimator",
    "AIPWWarning",
    "AdaptiveClassifier",
    "AdaptiveRegressor",
    "Diagnostics",
    "LearnerError",
    "LocalLinearRegressor",
    "Means",
    "PersonKFold",
    "compare_learners",
]
