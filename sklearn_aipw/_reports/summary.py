"""The one-screen summary, as text and as HTML."""

import textwrap
from html import escape

import numpy as np

from sklearn_aipw._crossfit.crossfit import CrossFit, HeldOut
from sklearn_aipw._crossfit.nesting import final_step
from sklearn_aipw._data.messages import listed
from sklearn_aipw._data.sample import Sample, plural
from sklearn_aipw._reports.diagnostics import Diagnostics
from sklearn_aipw._reports.findings import Findings
from sklearn_aipw._reports.overall import Overall
from sklearn_aipw._reports.remainder import describe_bias
from sklearn_aipw._results.means import Means, means_table
from sklearn_aipw._results.tables import Table, as_typed, label_text, rounded
from sklearn_aipw._targets.nuisances import Nuisances
from sklearn_aipw._targets.remainder.treatment import Remainder

_WIDTH = 88
_MOST_OUTCOMES = 6
_MOST_UNITS = 3
_CAVEAT = "None of this verifies that outcomes are missing at random: see sensitivity()."


class Summary(str):
    """Text that prints as it is in a terminal, and shows as tables in a notebook."""

    html: str

    def __repr__(self) -> str:
        return str(self)

    def _repr_html_(self) -> str:
        return self.html


class _Paragraph(str):
    def text(self) -> str:
        return textwrap.fill(self, _WIDTH)

    def html(self) -> str:
        return as_typed(f"<p>{escape(self)}</p>")


def summarise(overall: Overall, diagnostics: list[Diagnostics], findings: Findings) -> Summary:
    if len(diagnostics) == 1:
        checks = _details(overall, diagnostics[0], findings.remainders[0])
    else:
        checks = _overview(overall, diagnostics)
    parts: list[_Paragraph | Table] = [
        _Paragraph(f"{_what(overall.crossfit.sample)} {_how(overall.crossfit)}"),
        means_table(Means(overall.influence), _MOST_OUTCOMES),
        *(_Paragraph(note) for note in _targeting(overall)),
        checks,
        *(_Paragraph(f"Warning: {message}") for message in findings.warnings),
        _Paragraph(_CAVEAT),
    ]
    summary = Summary("\n\n".join(part.text() for part in parts))
    summary.html = "".join(part.html() for part in parts)
    return summary


def _what(sample: Sample) -> str:
    subject = f"means of {len(sample.outcomes):,} outcomes"
    if len(sample.outcomes) == 1:
        subject = f"mean of {sample.outcomes.names[0]}"

    over = f"{sample.n_rows:,} rows"
    people = f"{len(sample.people):,} people"
    if sample.average == "person":
        over = f"{people} ({over})"
    elif sample.person_noun == "person":
        over = f"{over} (of {people})"

    counting = f"each {sample.average} counting once"
    if sample.weighted:
        counting = "weighted by sample_weight"
    return f"AIPW {subject} over {over}, {counting}."


def _how(crossfit: CrossFit) -> str:
    sample = crossfit.sample
    folds = f"{crossfit.folds.n_per_repeat} folds"
    if crossfit.folds.n_repeats > 1:
        folds += f", repeated {crossfit.folds.n_repeats} times,"

    counts = []
    if sample.unit_noun == "cluster":
        counts.append(f"{len(sample.units):,} clusters")
    if sample.design.stratum is not None:
        counts.append(f"{sample.design.stratum.max() + 1:,} strata")
    units = sample.unit_noun
    if counts:
        units += f" ({' in '.join(counts)})"
    return f"The {folds} and the variance are by {units}."


def _targeting(overall: Overall) -> list[str]:
    """A sentence if any estimate is not plain AIPW."""
    outcomes = np.flatnonzero(overall.targeted)
    if not len(outcomes):
        return []
    if len(overall.targeted) == 1:
        low, high = overall.everyone.outcome_range.ends[0]
        where = f"the outcome's range, {low:g} to {high:g}"
    else:
        names = overall.crossfit.sample.outcomes.names
        where = f"the range of {listed([names[outcome] for outcome in outcomes])}"
    return [f"Plain AIPW lies outside {where}, so the targeted (TMLE) estimate is reported."]


def _details(overall: Overall, d: Diagnostics, remainder: Remainder) -> Table:
    """For an only outcome: a line on each topic."""
    sample = overall.crossfit.sample
    nuisances = Nuisances.of(overall.crossfit, 0)
    error = overall.influence.standard_error[0]
    share_observed = d.n_observed / sample.n_rows
    largest_gap = np.abs(d.calibration["observed"] - d.calibration["predicted"]).max()
    ranges = {"observed": d.probability_range_observed, "missing": d.probability_range_missing}
    spreads = {"folds": d.fold_estimates, "repeats": d.repeat_estimates}
    # People paste a summary into reports, so the ids stay in the diagnostics.
    shares = ", ".join(f"{share:.1%}" for share in list(d.most_influential.values())[:_MOST_UNITS])

    topics = {
        "Observed": [f"{d.n_observed:,} of {sample.n_rows:,} rows ({share_observed:.1%})"],
        "Other estimates": [
            f"{name.replace('_', ' ')} {rounded(estimate, error)}"
            for name, estimate in d.estimates.items()
            if name != "aipw"
        ],
        "Probabilities": [
            f"{least:.3g} to {greatest:.3g} if {which}"
            for which, (least, greatest) in ranges.items()
            if not np.isnan(least)
        ],
        "Weights 1 / pi": [
            f"at most {max(d.largest_weights.values()):,.1f}",
            f"effective sample size {d.effective_sample_size:,.0f} {plural(sample.person_noun)}",
        ],
        "Floor": [
            f"{d.floor:.3g}",
            f"above {d.n_clipped:,} rows ({d.n_clipped_observed:,} observed)",
        ],
        "Calibration": [
            f"mean R / pi {d.mean_inverse_probability:.3f} (z {d.mean_inverse_probability_z:.1f})",
            f"largest gap in a decile {largest_gap:.3f}",
        ],
        "Outcome model": [
            _name(nuisances.outcome_model),
            f"loss {_ratio(d.outcome_loss, d.outcome_loss_constant)} of a constant's",
            f"{_ratio(d.reweighted_outcome_loss, d.reweighted_outcome_loss_constant)} reweighted",
        ],
        "Observation model": [
            _name(nuisances.observation_model),
            f"loss {_ratio(d.observation_loss, d.observation_loss_constant)} of a constant's",
        ],
        "Product bias": describe_bias(remainder, error),
        "Share of variance": [f"{shares} for the most influential {plural(sample.unit_noun)}"],
        "Spread": [
            f"{rounded(np.nanmin(each), error)} to {rounded(np.nanmax(each), error)} over {what}"
            for what, each in spreads.items()
            if len(each) > 1
        ],
    }
    return Table([(topic, "; ".join(phrases)) for topic, phrases in topics.items()])


def _overview(overall: Overall, diagnostics: list[Diagnostics]) -> Table:
    """For several outcomes: a line on each of the first few."""
    names = overall.crossfit.sample.outcomes.names
    errors = overall.influence.standard_error
    rows = [
        {
            "outcome": label_text(names[outcome]),
            "observed": f"{d.n_observed:,}",
            "effective": f"{d.effective_sample_size:,.0f}",
            "complete case": rounded(d.estimates["complete_case"], errors[outcome]),
            "max 1/pi": f"{max(d.largest_weights.values()):,.1f}",
            "mean R/pi": f"{d.mean_inverse_probability:.3f}",
            "rel. loss": _ratio(d.outcome_loss, d.outcome_loss_constant),
            "bias": rounded(d.remainder, errors[outcome]),
        }
        for outcome, d in enumerate(diagnostics[:_MOST_OUTCOMES])
    ]
    return Table([list(row.values()) for row in rows], header=list(rows[0]))


def _name(held_out: HeldOut) -> str:
    """The commonest kind of learner over the folds."""
    names = [type(final_step(fit.model)).__name__ for fit in held_out.fits]
    return max(names, key=names.count, default="known by design")


def _ratio(loss: float, constant: float) -> str:
    return f"{loss / constant:.2f}" if constant > 0 else "n/a"
