"""For simulations, where the truth is known: where an error comes from, and how it shrinks."""

from sklearn_aipw.theory._decomposition import ErrorDecomposition, decompose_error
from sklearn_aipw.theory._rates import RateCheck, check_rates, check_smoothness

__all__ = ["ErrorDecomposition", "RateCheck", "check_rates", "check_smoothness", "decompose_error"]
