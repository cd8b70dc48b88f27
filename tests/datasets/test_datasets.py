"""The real studies, and what the package needs to run."""

import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from sklearn_aipw import AIPWMeanEstimator
from sklearn_aipw.datasets import load_nhefs, load_rand_hie


@pytest.mark.parametrize("load", [load_nhefs, load_rand_hie])
def test_frames_and_arrays_agree(load):
    arrays, frames = load(), load(as_frame=True)
    assert frames.data.columns.tolist() == arrays.feature_names
    for name in ("data", "target", "groups"):
        assert_array_equal(frames[name], arrays[name])


def test_rand_hie_hides_outcomes_in_a_way_that_aipw_undoes():
    study = load_rand_hie()
    hidden, truth = np.isnan(study.target), study.complete_target.mean()
    assert_array_equal(study.target[~hidden], study.complete_target[~hidden])
    assert not np.array_equal(hidden, np.isnan(load_rand_hie(random_state=1).target))
    aipw = AIPWMeanEstimator(average="row", random_state=0).fit(
        study.data, study.target, groups=study.groups
    )
    low, high = aipw.confidence_interval()
    assert np.nanmean(study.target) < low < truth < high


def test_no_optional_library_is_needed():
    script = """
import sys
class Absent:
    def find_spec(name, *_):
        if name in ("pandas", "polars", "pyarrow", "matplotlib", "dask"):
            raise ModuleNotFoundError(name)
sys.meta_path.insert(0, Absent)
import sklearn_aipw.plots, sklearn_aipw.theory
study = sklearn_aipw.datasets.load_nhefs()
print(sklearn_aipw.AIPWMeanEstimator(cv=2).fit(study.data, study.target).summary())
"""
    assert "1,566 of 1,629" in subprocess.check_output([sys.executable, "-c", script], text=True)
