"""Real studies that ship with the package, and simulated ones whose truth is known."""

from sklearn_aipw.datasets._real import load_nhefs, load_rand_hie
from sklearn_aipw.datasets._simulated import (
    SCENARIOS,
    Study,
    make_costs,
    make_few_labels,
    make_few_people,
    make_friedman,
    make_informative_sizes,
    make_kang_schafer,
    make_kang_schafer_reversed,
    make_quadratic,
    make_rare_event,
    make_sparse,
    make_specimens,
    make_thresholds,
)

__all__ = [
    "SCENARIOS",
    "Study",
    "load_nhefs",
    "load_rand_hie",
    "make_costs",
    "make_few_labels",
    "make_few_people",
    "make_friedman",
    "make_informative_sizes",
    "make_kang_schafer",
    "make_kang_schafer_reversed",
    "make_quadratic",
    "make_rare_event",
    "make_sparse",
    "make_specimens",
    "make_thresholds",
]
