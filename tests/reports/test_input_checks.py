"""Ambiguous input gets a warning that names the cause, and whose advice gives the right answer."""

import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
from helpers import linear, quiet, result, study
from numpy.testing import assert_array_equal
from scipy import sparse
from scipy.special import expit
from sklearn.linear_model import LinearRegression

from sklearn_aipw import AIPWMeanEstimator, AIPWWarning
from sklearn_aipw._data.labels import read_ids
from sklearn_aipw._reports.rules import describe_rows

S = study(600, most_rows=3)
N = len(S.y)
ROWS = np.arange(N)
SEEN = ~np.isnan(S.y)
FRAME = pd.DataFrame(S.X, columns=[*"abc"])


def heard(call, *args, **kwargs):
    with warnings.catch_warnings(record=True, action="always", category=AIPWWarning) as caught:
        call(*args, **kwargs)
    return "\n".join(str(warning.message) for warning in caught)


def default():
    return AIPWMeanEstimator(cv=2, remainder="ignore", random_state=0)


def test_codes_are_named_in_the_summary_too():
    aipw = linear()
    coded = np.nan_to_num(S.y, nan=-999)
    assert "np.isin(y, [-999])" in heard(aipw.fit, S.X, coded)
    assert "Warning: The outcome is -999" in aipw.summary()
    mended = np.where(np.isin(coded, [-999]), np.nan, coded)
    assert_array_equal(result(aipw.fit(S.X, mended)), result(linear().fit(S.X, S.y)))


@pytest.mark.parametrize(
    ("value", "outcome_range", "is_real"),
    [
        (99, (-10, 100), True),
        (99, (-np.inf, 99), True),
        (99, (-10, np.inf), False),
        (-99, (-99, np.inf), True),
        (-99, (-np.inf, 100), False),
    ],
)
def test_a_finite_end_of_the_range_says_that_a_code_is_real(value, outcome_range, is_real):
    y = np.where(ROWS % 10 == 0, value, S.y)
    found = heard(linear(outcome_range=outcome_range).fit, S.X, y)
    assert ("looks like a code" in found) != is_real


@pytest.mark.parametrize("y", [S.y > 5, pd.get_dummies(pd.cut(S.y, 2)), pl.Series(S.y > 5)])
def test_nothing_is_missing(y):
    assert "No outcome is missing" in heard(linear().fit, S.X, y)
    assert "No outcome is missing" in heard(linear().fit, S.X, y, observation_probability=0.7)
    assert not heard(linear().fit, S.X, y, observation_probability=1)


def test_one_of_several_outcomes_has_lost_its_gaps():
    found = heard(linear().fit, S.X, pd.DataFrame({"level": S.y, "high": S.y > 5}))
    assert found.startswith("For y column 'high': No value is missing")
    assert not heard(linear().fit, S.X, pd.DataFrame({"level": S.y, "high": S.full > 5}))


@pytest.mark.parametrize("weight", [SEEN, SEEN + 1e-12, SEEN | (ROWS % 10 == 0)])
def test_non_respondents_without_weight(weight):
    found = heard(linear().fit, S.X, S.y, sample_weight=weight)
    assert "complete-case mean" in found
    assert "class_weight" not in found


def test_weights_may_leave_out_a_domain():
    assert not heard(linear().fit, S.X, S.y, sample_weight=S.site < 3)


def test_a_missing_weight_is_not_to_be_zero():
    with pytest.raises(ValueError, match="no outcome still needs its weight"):
        linear().fit(S.X, S.y, sample_weight=np.where(SEEN, 1, np.nan))


@pytest.mark.parametrize("library", [pd, pl])
@pytest.mark.parametrize(
    "derived",
    [
        S.y > 6,
        (S.y < 3) | (S.y > 7),
        SEEN,
        np.where(S.y > 5, "high", "low"),
        np.nan_to_num(S.y**2),
        np.nan_to_num(S.y - S.X[:, 0]),
        np.where(ROWS % 20 == 0, np.nan, S.y / 2),
    ],
)
def test_a_column_derived_from_the_outcome(library, derived):
    X = library.DataFrame({"a": S.X[:, 0], "derived": derived.tolist()})
    found = heard(default().fit, X, S.y)
    assert "X column 'derived'" in found
    assert "remove the column from X, and keep the rows" in found
    assert "class_weight" not in found
    assert "narrow the population" not in found


def test_a_derived_column_in_a_sparse_matrix():
    assert "X column 3 is the same" in heard(
        default().fit, sparse.csr_array(np.c_[S.X, S.y > 6]), S.y
    )


def test_a_design_may_verify_every_positive_test():
    positive = S.full + S.X[:, 2] > 6
    y = np.where(positive, S.full, S.y)
    assert not heard(default().fit, np.c_[S.X, positive], y)


def test_an_earlier_visits_outcome_and_the_two_steps():
    rng = np.random.default_rng(0)
    baseline = rng.normal(size=4000)
    first = baseline + rng.normal(size=4000)
    second = first + rng.normal(size=4000)
    came = rng.random(4000) < expit(1 + baseline)
    y = np.where(came & (rng.random(4000) < expit(0.5 + 0.7 * first)), second, np.nan)
    X = pd.DataFrame({"baseline": baseline, "first": np.where(came, first, np.nan)})
    found = heard(default().fit, X, y)
    assert "X column 'first' is missing" in found
    assert "narrow the population" not in found

    step = np.full(4000, np.nan)
    step[came] = linear().fit(X[came], y[came]).contributions_
    aipw = linear().fit(X[["baseline"]], step)
    assert abs(aipw.estimate_ - second.mean()) < 2 * aipw.standard_error_


@pytest.mark.parametrize("container", [pd.DataFrame, np.asarray, pl.DataFrame])
@pytest.mark.parametrize("first_blank", [0, N // 2, N])
def test_blank_rows_anywhere(container, first_blank):
    X = np.insert(S.X, [first_blank] * 30, np.nan, axis=0)
    y = np.insert(S.y, [first_blank] * 30, np.nan)
    found = heard(default().fit, container(X), y)
    assert f"blank in 30 rows (positions {first_blank}," in found
    assert "X column" not in found


def test_blank_rows_with_empty_text():
    X = FRAME.reindex(range(N + 3)).assign(sex=[*S.sex, "", "", " "])
    assert "blank in 3 rows" in heard(default().fit, X, [*S.y, None, None, None])


def test_gaps_that_meet_by_chance_are_no_blank_rows():
    assert not heard(default().fit, np.where(ROWS % 4 == 0, np.nan, S.X[:, 0])[:, None], S.y)


def test_blank_rows_are_not_blamed_on_a_column():
    with pytest.raises(ValueError, match="If they are blank rows, drop them"):
        default().fit(FRAME.reindex(range(N + 9)), np.append(S.full, [np.nan] * 9))


@pytest.mark.parametrize("argument", ["groups", "clusters", "strata"])
@pytest.mark.parametrize(
    "forms", [("p{}", "P{}"), ("{}", "{:04}"), ("{}", "{}.0"), ("s{}", "S0{}")]
)
def test_one_id_spelled_in_two_ways(argument, forms):
    ids = [forms[row % 2].format(row // 40) for row in ROWS]
    assert f"{argument} has ids that differ only" in heard(
        linear().fit, S.X, S.y, **{argument: ids}
    )
    assert not heard(linear().fit, S.X, S.y, **{argument: pd.factorize(pd.Series(ids))[0]})


@pytest.mark.parametrize("form", ["P{:04}", "p{}", "1.{}", "Ward {}0"])
def test_ids_spelled_in_one_way(form):
    assert not heard(linear().fit, S.X, S.y, groups=list(map(form.format, S.person)))


@pytest.mark.parametrize("gap", ["nan", "<NA>", "None", "unknown", -1, 9999])
@pytest.mark.parametrize("with_site", [False, True])
def test_a_stand_in_for_a_missing_id(gap, with_site):
    ids = pl.Series([gap if row < 25 else type(gap)(S.person[row]) for row in ROWS])
    groups = pl.DataFrame({"site": S.site, "id": ids}) if with_site else ids
    assert "in 25 rows (positions 0, 1" in heard(linear().fit, S.X, S.y, groups=groups)


def test_clusters_that_cross_and_the_sum_of_variances():
    rng = np.random.default_rng(0)
    firm, year = np.divmod(np.arange(1800) // 2, 30)
    y = rng.normal(size=30)[firm] + rng.normal(size=30)[year] + rng.normal(size=1800)
    y[::7] = np.nan
    X = rng.normal(size=(1800, 1))
    both = linear()
    assert "clusters cross" in heard(both.fit, X, y, clusters=pl.DataFrame({"f": firm, "y": year}))
    variance = sum(linear().fit(X, y, clusters=ids).standard_error_ ** 2 for ids in (firm, year))
    assert np.sqrt(variance - both.standard_error_**2) == pytest.approx(np.sqrt(2 / 30), rel=0.25)


@pytest.mark.parametrize("site_effect", [0, 1])
def test_nested_clusters_warn_if_the_larger_units_matter(site_effect):
    y = S.y + site_effect * (S.site % 3)
    found = heard(linear().fit, S.X, y, clusters=np.c_[S.site, S.person])
    assert ("clusters nest" in found) == bool(site_effect)


@pytest.mark.parametrize("labels", [ROWS + 1, ROWS + N // 2, ROWS.astype(str)])
def test_a_shuffled_index_that_overlaps(labels):
    y = pd.Series(S.y, index=labels).sample(frac=1, random_state=0)
    assert "indexes of X and y differ" in heard(linear().fit, FRAME, y)
    by = pd.Series(S.sex, index=y.index)
    assert "indexes of X and by differ" in heard(linear().fit(FRAME, S.y).means, by)


@pytest.mark.parametrize("labels", [2 * ROWS, ROWS % 500, ROWS.astype(str)])
def test_a_filtered_or_stacked_frame_beside_a_new_series(labels):
    assert not heard(linear().fit, FRAME.set_axis(labels), pd.Series(S.y))


@pytest.mark.parametrize("by", [S.y > 5, np.where(SEEN, S.sex, "unknown")])
def test_subgroups_known_only_with_the_outcome(by):
    found = heard(linear().fit(S.X, S.y).means, by)
    assert "derived from the outcome, or known only along with it" in found
    assert "Merge" not in found


def test_partly_known_subgroups_and_the_ratio():
    rng = np.random.default_rng(0)
    x = rng.normal(size=6000)
    exposed = rng.random(6000) < expit(x)
    ill = rng.random(6000) < np.where(exposed, 0.4, 0.1)
    member = np.where(rng.random(6000) < np.where(ill, 0.9, 0.2), exposed, np.nan)
    aipw = linear().fit(x[:, None], ill, observation_probability=1)
    with pytest.raises(ValueError, match=r"member \* y and member"):
        aipw.means(member)
    assert "member * y and member" in heard(aipw.means, member.astype(str))

    both, share = linear().fit(np.c_[x, ill], np.c_[member * ill, member]).estimate_
    assert both / share == pytest.approx(ill[exposed].mean(), abs=0.03)


def test_one_event_is_singular():
    y = np.where(SEEN, np.cumsum(SEEN) == 1, np.nan)
    assert "Only 1 event is" in heard(linear(outcome_model=LinearRegression()).fit, S.X, y)


def test_uneven_design_weights_are_not_blamed_on_the_learner():
    found = heard(linear().fit, S.X, S.y, sample_weight=np.where(np.cumsum(SEEN) <= 8, 1e3, 1))
    assert "They come from sample_weight" in found
    assert "smoother" not in found


@pytest.mark.parametrize("argument", ["groups", "clusters"])
def test_a_dominant_unit_is_named_in_the_diagnostics_alone(argument):
    aipw = linear()
    y = np.where(S.person == 17, 500, S.y)
    found = heard(aipw.fit, S.X, y, **{argument: [f"secret{i}" for i in S.person]})
    assert "carries" in found
    assert "secret" not in found
    assert next(iter(aipw.diagnostics_.most_influential)) == "secret17"


@pytest.mark.parametrize("ids", [S.person + 70_000, np.char.add("70", S.person.astype(str))])
def test_a_rule_never_quotes_a_column_of_ids(ids):
    marked = S.person < 150
    people = read_ids(ids, "groups", N)
    assert describe_rows(pd.DataFrame({"id": ids}), marked, people) is None
    assert describe_rows(pd.DataFrame({"age": S.person / 8}), marked, people) is not None


@quiet
@pytest.mark.parametrize("y", [S.y, np.c_[S.y, S.binary]])
def test_editing_what_was_returned_changes_nothing(y):
    aipw = linear().fit(S.X, y, groups=S.person)

    def diagnostics():
        found = aipw.diagnostics_
        return found[0] if isinstance(found, dict) else found

    def report():
        return repr([aipw.summary(), aipw.means(S.sex), aipw.fold_results_, vars(diagnostics())])

    before = report()
    results = aipw.fold_results_
    returned = [*results.pop("test_indices"), *results.values()]
    returned += [*vars(diagnostics()).values(), *diagnostics().calibration.values()]
    returned += [value for name, value in vars(aipw).items() if name.endswith("_")]
    for value in returned:
        if isinstance(value, np.ndarray):
            value.fill(1)
        elif isinstance(value, dict | list):
            value.clear()
    assert report() == before
