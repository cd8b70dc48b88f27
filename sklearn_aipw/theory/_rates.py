"""Whether the learners converge fast enough for the product of their errors to be negligible."""

import math
from dataclasses import dataclass
from fractions import Fraction


@dataclass(frozen=True)
class RateCheck:
    """What L2 errors of order ``n**-a`` and ``n**-b`` guarantee about the bias, in exact fractions.

    Attributes
    ----------
    outcome_exponent, observation_exponent : Fraction
        ``a`` and ``b``.

    Examples
    --------
    >>> from sklearn_aipw.theory import check_rates
    >>> check = check_rates("1/3", "1/5")
    >>> print(check.product_exponent, check.verdict)
    8/15 negligible
    """

    outcome_exponent: Fraction
    observation_exponent: Fraction

    @property
    def product_exponent(self) -> Fraction:
        """The bias is at most of order ``n**-(a + b)``."""
        return self.outcome_exponent + self.observation_exponent

    @property
    def verdict(self) -> str:
        """``"negligible"`` above 1/2, ``"boundary"`` at it, and ``"no guarantee"`` below.

        The condition is sufficient only: failing it does not prove that there is a bias.
        """
        if self.product_exponent == Fraction(1, 2):
            return "boundary"
        return "negligible" if self.product_exponent > Fraction(1, 2) else "no guarantee"


def check_rates(
    outcome_exponent: Fraction | float | str, observation_exponent: Fraction | float | str
) -> RateCheck:
    """Compare the product of two learners' rates with the sampling error's ``n**(-1/2)``.

    Parameters
    ----------
    outcome_exponent, observation_exponent : Fraction, float or str
        ``a`` in an L2 error of order ``n**-a``. A float such as ``1 / 3`` is read as that fraction.

    Returns
    -------
    RateCheck
        The exponents and the verdict.

    Examples
    --------
    >>> from sklearn_aipw.theory import check_rates
    >>> check_rates(1 / 3, 1 / 6).verdict
    'boundary'
    """
    return RateCheck(
        _exact(outcome_exponent, "outcome_exponent"),
        _exact(observation_exponent, "observation_exponent"),
    )


def check_smoothness(smoothness: Fraction | float | str, dimension: int) -> RateCheck:
    """Check the benchmark rate ``s / (2 s + d)``, taken for both learners.

    Parameters
    ----------
    smoothness : Fraction, float or str
        ``s``: how many derivatives the true functions have, and the learners can use.
    dimension : int
        ``d``: the number of covariates, with no structure such as additivity assumed.

    Returns
    -------
    RateCheck
        The exponents and the verdict, which is negligible exactly when ``s > d / 2``.

    Examples
    --------
    >>> from sklearn_aipw.theory import check_smoothness
    >>> [check_smoothness(2, d).verdict for d in (1, 4, 5)]
    ['negligible', 'boundary', 'no guarantee']
    """
    s, d = _exact(smoothness, "smoothness"), _exact(dimension, "dimension")
    if d < 1 or d.denominator != 1:
        raise ValueError(f"dimension must be a whole number, at least 1; got {dimension!r}.")
    return RateCheck(s / (2 * s + d), s / (2 * s + d))


def _exact(value: Fraction | float | str, name: str) -> Fraction:
    if (isinstance(value, float) and not math.isfinite(value)) or Fraction(value) < 0:
        raise ValueError(f"{name} must be finite and not negative; got {value!r}.")
    simple = Fraction(value).limit_denominator()
    return simple if isinstance(value, float) and float(simple) == value else Fraction(value)
