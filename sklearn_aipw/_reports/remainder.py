"""What a fit says about the product bias."""

import math

from sklearn_aipw._reports.overall import Overall
from sklearn_aipw._results.tables import rounded
from sklearn_aipw._targets.remainder.treatment import Remainder

# In standard errors. This much brings a 95% interval down to 88%, and the check measures low.
_MATTERS = 0.75
# The interval is extended by the bias likely left. Past this, that rough guess decides it.
_TOO_MUCH_LEFT = 1.5


def bias_warning(overall: Overall, outcome: int, remainder: Remainder) -> str | None:
    error = overall.influence.standard_error[outcome]
    left = overall.influence.bias_left[outcome]
    where = _where(remainder)
    if abs(left) > _TOO_MUCH_LEFT * error:
        return (
            f"Both learners miss fine structure in {where}, and part of it is out of the "
            f"correction's reach. A bias of {rounded(remainder.bias, error)} was removed, and the "
            f"interval allows for {rounded(left, error)} more, but that is a rough guess. Add "
            "covariates that explain the differences along those columns, or learners that "
            "capture them, and see whether the estimate moves."
        )
    if not remainder.is_removed and abs(remainder.bias) > _MATTERS * error:
        return (
            f"Both learners miss the same structure in {where}, which biases the estimate by about "
            f"{rounded(remainder.bias, error)} ({abs(remainder.bias) / error:.1f} standard "
            "errors). The interval does not allow for that. Use the default learners, which "
            "correct for it, or keep yours and pass remainder='correct'."
        )
    return None


def describe_bias(remainder: Remainder, standard_error: float) -> list[str]:
    """The phrases of the summary's line."""
    if math.isnan(remainder.bias):
        return ["not measured"]
    if remainder.bias == 0:
        return ["none found"]
    action = "removed" if remainder.is_removed else "not removed"
    return [f"{rounded(remainder.bias, standard_error)}, {action}", f"in {_where(remainder)}"]


def _where(remainder: Remainder) -> str:
    return ", ".join(remainder.columns) or "many columns"
