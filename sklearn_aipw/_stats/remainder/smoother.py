"""Predict residuals from the cells of a few divisions, with no shrinkage on average.

A ridge regression on the cells' indicators finds only part of each effect: it shrinks, and knows
nothing of a cell with no observed outcome. That would leave the same part of the bias. So a known
pattern, with a random effect for each cell, is put through the same regression, and the share of it
that comes back at the held-out rows is the *reach*. The predictions are divided by the reach.

References
----------
Newey and Robins (2018). Cross-fitting and fast remainder rates for semiparametric estimation.
arXiv:1801.09138.
"""

from collections.abc import Callable, Sequence

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.linalg import LinearOperator, cg

from sklearn_aipw._stats.remainder.components import Component
from sklearn_aipw._stats.remainder.grid import Grid
from sklearn_aipw._stats.remainder.pairs import effect_size
from sklearn_aipw._stats.scaling import unit_of

_PENALTY = 1.0  # as if the noise were no larger than the effects; in truth it is far larger
_N_STEPS = 8  # of conjugate gradients. The reach makes up for stopping early
_LEAST_REACH = 0.2  # dividing by less would add more noise than it removes bias


def smooth(
    grid: Grid,
    components: Sequence[Component],
    residual: np.ndarray,
    train: np.ndarray,
    test: np.ndarray,
    rng: np.random.Generator,
) -> np.ndarray:
    """From the residuals of the rows `train`, predict those of the rows `test`."""
    of_train, of_test = _designs(grid, components, train, test)
    ridge = _ridge(of_train)

    planted = rng.choice([-1.0, 1.0], of_train.shape[1])
    at_train = of_train @ planted
    at_test = of_test @ planted
    level = at_train.mean()  # which any learner finds
    recovered = of_test @ ridge(at_train - level)
    at_test -= level
    reach = float(at_test @ recovered / max(at_test @ at_test, 1e-300))

    prediction = of_test @ ridge(residual[train])
    return prediction / np.clip(reach, _LEAST_REACH, 1)


def _designs(
    grid: Grid, components: Sequence[Component], train: np.ndarray, test: np.ndarray
) -> tuple[csr_array, csr_array]:
    """For each set of rows, by row and cell: the cell's standard deviation if the row lies in it.

    The variances of a row's cells sum to 1 on average, and are larger where few outcomes were seen.
    """
    total = sum(abs(component.bias) for component in components)
    train_cells = np.empty((len(components), len(train)), dtype=np.int32)
    test_cells = np.empty((len(components), len(test)), dtype=np.int32)
    variances = []
    n_cells = 0
    for k, component in enumerate(components):
        cell = grid.cells_of_all(component.division)
        of_train = cell[train]
        size = effect_size(np.bincount(of_train, minlength=cell.max() + 1))
        variances.append(abs(component.bias) / total * size / size[cell[grid.rows]].mean())
        train_cells[k] = n_cells + of_train
        test_cells[k] = n_cells + cell[test]
        n_cells += len(size)
    deviation = np.sqrt(np.concatenate(variances))

    def design(cells: np.ndarray) -> csr_array:
        columns = cells.T.ravel()
        row_starts = np.arange(0, len(columns) + 1, len(components), dtype=np.int32)
        return csr_array((deviation[columns], columns, row_starts), (cells.shape[1], n_cells))

    return design(train_cells), design(test_cells)


def _ridge(design: csr_array) -> Callable[[np.ndarray], np.ndarray]:
    """A function from a target to its coefficients."""
    shape = (design.shape[1], design.shape[1])
    transposed = design.T
    diagonal = np.bincount(design.indices, design.data**2, design.shape[1]) + _PENALTY
    normal = LinearOperator(shape, lambda x: transposed @ (design @ x) + _PENALTY * x, dtype=float)
    scaling = LinearOperator(shape, lambda x: x / diagonal, dtype=float)

    def solve(target: np.ndarray) -> np.ndarray:
        unit = unit_of(target)
        coefficients, _ = cg(normal, transposed @ (target / unit), M=scaling, maxiter=_N_STEPS)
        return unit * coefficients

    return solve
