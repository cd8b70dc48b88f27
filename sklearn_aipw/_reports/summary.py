"""The one-screen summary, as text and as HTML."""

import textwrap
from html import escape

import numpy as np

from sklearn_aipw._crossfit.crossfit import HeldOut
from sklearn_aipw._crossfit.nesting import final_step
from sklearn_aipw._data.sample import Sample, plural
from sklearn_aipw._reports.diagnostics import Diagnostics
from sklearn_aipw._reports.report import Report
from sklearn_aipw._results.means import label_text
from sklearn_aipw._results.tables import Table, as_typed, rounded
from sklearn_aipw._targets.analysis import Analysis

_WIDTH, _MOST_OUTCOMES = 88, 6
_CAVEAT = "None of this verifies that outcomes are missing at random: see sensitivity()."


class Summary(str):
    """Text that prints as it is in a terminal, and shows as tables in a notebook."""

    html: str

    def __repr__(self) -> str:
        return str(self)

    def _repr_html_(self) -> str:
        return self.html


def summarise(report: Report) -> Summary:
    analysis, diagnostics = report.analysis, report.diagnostics
    single = len(diagnostics) == 1
    parts: list[str | Table] = [
        f"{_what(analysis)} {_how(analysis)}",
        analysis.overall._table(_MOST_OUTCOMES),
        _details(analysis, diagnostics[0]) if single else _overview(analysis, diagnostics),
        *(f"Warning: {message}" for message in report.warnings),
        _CAVEAT,
    ]
    summary = Summary(
        "\n\n".join(p.text() if isinstance(p, Table) else textwrap.fill(p, _WIDTH) for p in parts)
    )
    summary.html = "".join(
        p.html() if isinstance(p, Table) else as_typed(f"<p>{escape(p)}</p>") for p in parts
    )
    return summary


def _what(analysis: Analysis) -> str:
    sample, outcomes = analysis.sample, analysis.outcomes
    subject = (
        f"mean of {outcomes.names[0]}"
        if len(outcomes) == 1
        else f"means of {len(outcomes):,} outcomes"
    )
    rows, people = f"{sample.n_rows:,} rows", f"{len(sample.people):,} people"
    if sample.average == "person":
        over = f"{people} ({rows})"
    else:
        over = rows if sample.person_noun == "row" else f"{rows} (of {people})"
    counting = (
        "weighted by sample_weight" if sample.weighted else f"each {sample.average} counting once"
    )
    return f"AIPW {subject} over {over}, {counting}."


def _how(analysis: Analysis) -> str:
    sample, last = analysis.sample, analysis.folds[-1]
    repeats = f", repeated {last.repeat + 1} times," if last.repeat else ""
    units = f"{sample.unit_noun}{_nesting(sample)}"
    return f"The {last.number + 1} folds{repeats} and the variance are by {units}."


def _nesting(sample: Sample) -> str:
    counts = [f"{len(sample.units):,} clusters"] if sample.unit_noun == "cluster" else []
    if sample.design.stratum is not None:
        counts.append(f"{sample.design.stratum.max() + 1:,} strata")
    return f" ({' in '.join(counts)})" if counts else ""


def _details(analysis: Analysis, d: Diagnostics) -> Table:
    sample, error = analysis.sample, analysis.overall.standard_error[0]
    others = {k.replace("_", " "): rounded(v, error) for k, v in d.estimates.items() if k != "aipw"}
    ranges = {"observed": d.probability_range_observed, "missing": d.probability_range_missing}
    influential = list(d.most_influential.items())[:3]
    spread = {"folds": d.fold_estimates, "repeats": d.repeat_estimates}
    gap = np.abs(d.calibration["observed"] - d.calibration["predicted"]).max()
    losses = (
        _ratio(d.outcome_loss, d.outcome_loss_constant),
        _ratio(d.reweighted_outcome_loss, d.reweighted_outcome_loss_constant),
        _ratio(d.observation_loss, d.observation_loss_constant),
    )
    rows = {
        "Observed": [
            f"{d.n_observed:,} of {sample.n_rows:,} rows ({d.n_observed / sample.n_rows:.1%})"
        ],
        "Other estimates": [f"{name} {value}" for name, value in others.items()],
        "Probabilities": [f"{a:.3g} to {b:.3g} if {k}" for k, (a, b) in ranges.items() if a >= 0],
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
            f"largest gap in a decile {gap:.3f}",
        ],
        "Outcome model": [
            _name(analysis.outcome),
            f"loss {losses[0]} of a constant's",
            f"{losses[1]} reweighted",
        ],
        "Observation model": [_name(analysis.observation), f"loss {losses[2]} of a constant's"],
        "Share of variance": [
            f"{sample.unit_noun} {label_text(k)}: {v:.1%}" for k, v in influential
        ],
        "Spread": [
            f"{rounded(np.nanmin(v), error)} to {rounded(np.nanmax(v), error)} over {k}"
            for k, v in spread.items()
            if len(v) > 1
        ],
    }
    return Table([(title, "; ".join(facts)) for title, facts in rows.items()])


def _overview(analysis: Analysis, diagnostics: list[Diagnostics]) -> Table:
    rows = [
        [
            label_text(name),
            f"{d.n_observed:,}",
            f"{d.effective_sample_size:,.0f}",
            rounded(d.estimates["complete_case"], error),
            f"{max(d.largest_weights.values()):,.1f}",
            f"{d.mean_inverse_probability:.3f}",
            _ratio(d.outcome_loss, d.outcome_loss_constant),
        ]
        for name, error, d in zip(
            analysis.outcomes.names[:_MOST_OUTCOMES],
            analysis.overall.standard_error,
            diagnostics,
            strict=False,
        )
    ]
    header = [
        "outcome",
        "observed",
        "effective",
        "complete case",
        "max 1/pi",
        "mean R/pi",
        "rel. loss",
    ]
    return Table(rows, header)


def _name(held_out: HeldOut) -> str:
    names = [type(final_step(fit.model)).__name__ for fit in held_out.fits[0]]
    return max(names, key=names.count, default="known by design")


def _ratio(loss: float, constant: float) -> str:
    return f"{loss / constant:.2f}" if constant > 0 else "n/a"
