"""Plots, as scikit-learn Displays. Drawing one needs matplotlib."""

from sklearn_aipw.plots._balance import BalanceDisplay
from sklearn_aipw.plots._calibration import CalibrationDisplay
from sklearn_aipw.plots._forest import ForestDisplay
from sklearn_aipw.plots._overlap import OverlapDisplay
from sklearn_aipw.plots._sensitivity import SensitivityDisplay

__all__ = [
    "BalanceDisplay",
    "CalibrationDisplay",
    "ForestDisplay",
    "OverlapDisplay",
    "SensitivityDisplay",
]
