"""A frame of mixed dtypes gives one result in pandas and polars, or is refused by column."""

import datetime
import warnings
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.special import expit

from sklearn_aipw import AIPWMeanEstimator, AIPWWarning

START = datetime.datetime(2020, 1, 1)


def word(z):
    return ["None", "low", "nan", "high"][int(2 * abs(z)) % 4]


def moment(z):
    return START + datetime.timedelta(hours=round(5_000 * z))


# By kind: a cell made from a normal number, its pandas dtype and its polars dtype.
READ = {
    "float": (float, "float64", pl.Float64),
    "single": (lambda z: round(64 * z) / 64, "float32", pl.Float32),
    "nullable float": (float, "Float64", pl.Float64),
    "sparse": (lambda z: max(z, 0.0), "Sparse[float]", pl.Float64),
    "integer": (lambda z: round(10 * z), "Int8", pl.Int8),
    "unsigned": (lambda z: 2**63 + 2**12 * round(abs(10 * z)), "UInt64", pl.UInt64),
    "boolean": (lambda z: z > 0, "boolean", pl.Boolean),
    "decimal": (lambda z: Decimal(f"{z:.2f}"), object, pl.Decimal(10, 2)),
    "text": (word, "string", pl.String),
    "objects": (word, object, pl.Object),
    "bytes": (lambda z: word(z).encode(), object, pl.Binary),
    "category": (word, "category", pl.Categorical),
    "enum": (word, "category", pl.Enum(["high", "low", "nan", "None", "unused"])),
    "numbers as text": ("{:.3f}".format, object, pl.String),
    "numbers as levels": ("{:.1f}".format, "category", pl.Categorical),
    "mostly dots": (lambda z: f"{z:.3f}" if z > 0.5 else ".", object, pl.String),
    "ids": (lambda z: f"P{round(1e6 * abs(z))}", "string", pl.String),
    "date": (lambda z: moment(z).date(), object, pl.Date),
    "period": (lambda z: moment(z).date(), "period[D]", pl.Date),
    "datetime": (moment, "datetime64[ms]", pl.Datetime("ns")),
    "zoned": (
        lambda z: moment(z).replace(tzinfo=datetime.UTC),
        "datetime64[ns, Asia/Tokyo]",
        pl.Datetime("us", "UTC"),
    ),
    "ISO dates": (lambda z: moment(z).isoformat(), "string", pl.String),
    "duration": (lambda z: moment(z) - START, "timedelta64[ns]", pl.Duration("ms")),
    "time of day": (lambda z: moment(z).time(), object, pl.Time),
    "constant": (lambda z: 1.0, "float64", pl.Float64),
    "empty": (lambda z: None, object, pl.Null),
    "empty text": (lambda z: None, "string", pl.String),
    "empty dates": (lambda z: None, "datetime64[ns]", pl.Date),
}
REFUSED = {
    "list": (lambda z: [z, 1.0], object, pl.List(pl.Float64)),
    "array": (lambda z: [z, 1.0], object, pl.Array(pl.Float64, 2)),
    "struct": (lambda z: {"z": z}, object, pl.Struct({"z": pl.Float64})),
    "dollars": (lambda z: f"${abs(z):.2f}", "category", pl.Categorical),
    "local dates": (lambda z: moment(z).strftime("%d/%m/%Y"), object, pl.String),
    "infinite": (lambda z: z if z < 0 else np.inf, "float64", pl.Float64),
}
KINDS = READ | REFUSED


def draw(seed):
    """The same table in both libraries, with each column named by its kind, and an outcome."""
    rng = np.random.default_rng(seed)
    n_rows = rng.integers(80, 200)
    kinds = rng.choice(list(KINDS), rng.integers(1, 6), replace=False).tolist()
    normals = rng.normal(size=(len(kinds), n_rows))
    in_pandas = {}
    in_polars = []
    for kind, normal in zip(kinds, normals, strict=True):
        make, pandas_dtype, polars_dtype = KINDS[kind]
        is_gap = rng.random(n_rows) < rng.choice([0, 0.15])
        cells = [None if gap else make(z) for z, gap in zip(normal.tolist(), is_gap, strict=True)]
        in_pandas[kind] = pd.Series(cells, dtype=pandas_dtype)
        in_polars.append(pl.Series(kind, cells, dtype=polars_dtype))
    y = rng.normal(normals[0])
    y[rng.random(n_rows) > expit(1 + normals[0] / 2)] = np.nan
    return pd.DataFrame(in_pandas), pl.DataFrame(in_polars), y


def result(X, y):
    with warnings.catch_warnings(action="ignore", category=AIPWWarning):
        aipw = AIPWMeanEstimator(cv=3, random_state=0).fit(X, y)
    return aipw.estimate_, aipw.standard_error_


@pytest.mark.parametrize("seed", range(40))
def test_a_mixed_frame_fits_alike_or_is_refused_by_name(seed):
    in_pandas, in_polars, y = draw(seed)
    refused = [kind for kind in in_pandas if kind in REFUSED]
    if not refused:
        assert result(in_polars, y) == pytest.approx(result(in_pandas, y), abs=1e-9)
        return
    for X in (in_pandas, in_polars):
        with pytest.raises(ValueError, match=f"column '({'|'.join(refused)})'"):
            result(X, y)
