"""What a search over classifiers tunes on, where the user has not said.

scikit-learn's default is accuracy, which a constant wins whenever one class is rare. AIPW uses
the probabilities, so they are what must be scored.
"""

from typing import Any

import numpy as np

from sklearn_aipw._crossfit.nesting import Node, grids_of, kind_of, walk

_UNSET = (None, "warn")  # scikit-learn's "warn" stands for a default that is about to change
_LEAST_PROBABILITY = 1e-15  # keeps the loss of a confident mistake finite


def neg_log_loss(estimator: Any, X: Any, y: Any, sample_weight: Any = None) -> float:
    """As ``scoring="neg_log_loss"``, which fails if a rare class is absent from one side."""
    is_true_class = np.asarray(y).reshape(-1, 1) == np.asarray(estimator.classes_)
    probability = np.sum(estimator.predict_proba(X) * is_true_class, axis=1, dtype=float)
    log_probability = np.log(np.maximum(probability, _LEAST_PROBABILITY))
    return float(np.average(log_probability, weights=sample_weight))


def score_probabilities(node: Node, *, has_two_classes: bool) -> None:
    """Give a `scoring` to an estimator that tunes a classifier and has none."""
    if "scoring" not in node.params or node.params["scoring"] not in _UNSET:
        return
    tuned = node.params.get("estimator", node.estimator)
    if kind_of(tuned) != "classifier":
        return
    in_grids = [candidate.estimator for candidate in walk(grids_of(node.params), "")]
    candidates = [tuned, *(each for each in in_grids if kind_of(each) == "classifier")]
    if all(hasattr(candidate, "predict_proba") for candidate in candidates):
        node.estimator.set_params(scoring=neg_log_loss)
    elif has_two_classes and tuned is not node.estimator:
        node.estimator.set_params(scoring="roc_auc")  # a calibration above it needs only the order
