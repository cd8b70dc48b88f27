"""How strong a term must be to enter the model.

A strength is a squared score statistic, and a cost is on the same scale. A cost of 2 is the price
of choosing from `e` times as many rivals.
"""

import math

import numpy as np

from ._factors import LINE, Factor, Product, steps_of

#: What every product pays, so that chance seldom adds one even when there are few variables.
BASE_COST = 3
#: For choosing a cut-off, as if from a dozen independent places.
NEW_CUT_COST = 5
#: For choosing a bump or a swing, from the three smooth shapes.
SHAPE_COST = 2
#: For each factor more or fewer than two.
ORDER_COST = 2


def best_by_chance(n_rivals: int) -> float:
    """Return ``2 log(n)``, about the greatest strength among `n` columns that explain nothing.

    References
    ----------
    Foster and George (1994). The risk inflation criterion for multiple regression. Annals of
    Statistics 22, 1947-1975.
    """
    return 2 * math.log(n_rivals)


class Costs:
    """The strength that a product needs: about twice the log of the number of its rivals."""

    def __init__(self, binary: np.ndarray) -> None:
        self.binary = binary  # (variable,)
        self.of_variable = best_by_chance(len(binary))
        self.paid_cuts: set[tuple[int, float]] = set()  # of (variable, cut)

    def note_cuts(self, products: list[Product]) -> None:
        """Take the cut-offs of the model's products as paid for: to reuse one is no new choice."""
        self.paid_cuts = {(step.variable, step.cut) for step in steps_of(products)}

    def of_product(self, product: Product) -> float:
        """Return the base cost, plus that of the two dearest factors, plus that of the order.

        Longer products mostly grow from those in the model, so not all their factors are chosen
        afresh.
        """
        factor_costs = sorted(map(self.of_factor, product))
        dearest_two = sum(factor_costs[-2:])
        return BASE_COST + dearest_two + ORDER_COST * abs(len(product) - 2)

    def of_factor(self, factor: Factor) -> float:
        """Return the cost of choosing the variable, and then its shape or its cut-off."""
        if factor.kind == LINE or self.binary[factor.variable]:
            return self.of_variable
        if not factor.is_step:
            return self.of_variable + SHAPE_COST
        if (factor.variable, factor.cut) in self.paid_cuts:
            return self.of_variable
        return self.of_variable + NEW_CUT_COST
