"""Two real studies that ship with the package."""

import gzip
from importlib.resources import files
from typing import Any

import numpy as np
from scipy.special import expit
from sklearn.utils import Bunch, check_random_state


def load_nhefs(*, as_frame: bool = False) -> Bunch:
    """Load the weight change of 1,629 smokers from 1971 to 1982. For 63 it is really missing.

    The data are from the NHANES I Epidemiologic Follow-up Study of the US National Center for
    Health Statistics (CDC), a work of the US government in the public domain. This is the extract
    used in Hernán and Robins, *Causal Inference*, taken from Nick Huntington-Klein's
    ``causaldata`` package (MIT licence).

    The covariates, all from 1971, are ``sex`` (1 is female), ``race`` (0 is white), ``age``,
    ``school`` (years), ``smokeintensity`` (cigarettes a day), ``smokeyrs``, ``exercise`` and
    ``active`` (0 is most, 2 least), ``wt71`` (kg) and ``ht`` (cm).

    Parameters
    ----------
    as_frame : bool, default=False
        Return pandas objects in place of arrays.

    Returns
    -------
    Bunch
        ``data``, ``feature_names``, ``target`` (``wt82_71``, kg, NaN where missing), ``groups``
        (one id for each row) and ``frame``: every column by name, in a dict of arrays or a pandas
        table. It has a second outcome, systolic blood pressure in 1982 (``sbp``).

    Examples
    --------
    >>> from sklearn_aipw.datasets import load_nhefs
    >>> load_nhefs().data.shape
    (1629, 10)
    """
    return _bunch(_read("nhefs"), "seqn", "wt82_71", ["sbp"], as_frame)


def load_rand_hie(*, as_frame: bool = False, random_state: Any = 0) -> Bunch:
    """Load 20,190 yearly counts of doctor visits by 5,912 people, with some counts hidden.

    The data are from the RAND Corporation's Health Insurance Experiment, as prepared by Cameron
    and Trivedi for *Microeconometrics* (2005) and shipped by statsmodels as public domain. Columns
    are renamed and rounded here.

    The study is complete, so the right answer is known. The loader keeps each row's outcomes with
    probability ``expit(2 - 0.08 diseases - 0.7 limitation + 0.006 coinsurance - 0.2 year)``: the
    ill, and those with free care, are hidden most.

    The covariates are ``year`` (1 to 5), ``age``, ``female``, ``education`` (years; NaN in 4
    rows), ``income`` (dollars), ``family_size``, ``coinsurance`` (percent), ``diseases`` (an index
    of chronic disease), ``limitation`` (physical) and ``poor_health`` (self-rated fair or poor).

    Parameters
    ----------
    as_frame : bool, default=False
        Return pandas objects in place of arrays.
    random_state : int, RandomState instance or None, default=0
        Fixes which outcomes are hidden.

    Returns
    -------
    Bunch
        ``data``, ``feature_names``, ``target`` (``visits``, NaN where hidden), ``complete_target``,
        ``groups`` (the person) and ``frame``: every column by name, in a dict of arrays or a pandas
        table. It has a second outcome, ``spending`` in dollars, hidden in the same rows.

    Examples
    --------
    >>> from sklearn_aipw.datasets import load_rand_hie
    >>> study = load_rand_hie()
    >>> study.data.shape, len(set(study.groups))
    ((20190, 10), 5912)
    """
    c = _read("rand_hie")
    need = 0.08 * c["diseases"] + 0.7 * c["limitation"] - 0.006 * c["coinsurance"]
    kept = check_random_state(random_state).random_sample(len(need)) < expit(
        2 - need - 0.2 * c["year"]
    )
    hidden = {name: np.where(kept, c[name], np.nan) for name in ("visits", "spending")}
    study = _bunch(c | hidden, "person", "visits", ["spending"], as_frame)
    study.complete_target = study.target.copy()
    study.complete_target[:] = c["visits"]
    return study


def _read(name: str) -> dict[str, np.ndarray]:
    packed = (files(__package__) / "data" / f"{name}.csv.gz").read_bytes()
    header, *lines = gzip.decompress(packed).decode().splitlines()
    return dict(zip(header.split(","), np.loadtxt(lines, delimiter=",").T, strict=True))


def _bunch(
    frame: Any, person: str, target: str, other_outcomes: list[str], as_frame: bool
) -> Bunch:
    frame[person] = frame[person].astype(int)
    names = [name for name in frame if name not in (person, target, *other_outcomes)]
    data = np.column_stack([frame[name] for name in names])
    if as_frame:
        import pandas as pd

        frame = pd.DataFrame(frame)
        data = frame[names]
    return Bunch(
        data=data, feature_names=names, target=frame[target], groups=frame[person], frame=frame
    )
