"""The default learners: ordinary scikit-learn estimators that choose their own complexity."""

from ._adaptive import AdaptiveClassifier, AdaptiveRegressor

__all__ = ["AdaptiveClassifier", "AdaptiveRegressor"]
