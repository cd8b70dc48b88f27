"""Collect one thread's warnings, and leave those of every other thread alone.

`warnings.catch_warnings` saves and restores state that the whole process shares. When two threads
overlap in it, the last to leave restores what the other had set, and the process can stay deaf.
So all threads share one `shelter`, and a warning is routed by the thread that raised it.
"""

import inspect
import threading
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import wraps
from typing import Any, NamedTuple, ParamSpec, TypeVar

from sklearn_aipw._data.messages import warn
from sklearn_aipw.exceptions import AIPWWarning

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")


class Heard(NamedTuple):
    """A warning, with all that a filter may ask of it."""

    message: str
    category: type[Warning]
    filename: str
    line: int
    module: str


_logs: dict[threading.Thread, list[Heard]] = {}  # of the threads that are listening


def _current_log() -> list[Heard] | None:
    """This thread's log, or else that of the thread whose pool it works in."""
    thread: Any = threading.current_thread()
    while thread is not None and thread not in _logs:
        thread = getattr(thread, "_parent", None)  # set in the pools that joblib uses
    return _logs.get(thread)


class _MatchesWhileListening(type):
    def __subclasscheck__(cls, category: type) -> bool:
        return _current_log() is not None


class _Overheard(Warning, metaclass=_MatchesWhileListening):
    """In a filter, it matches every warning of a thread that is listening, and no other."""


class _Shelter:
    """The first to enter sets the caller's filters aside, and the last to leave puts them back."""

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.n_inside = 0
        self.restore = ExitStack()
        self.filters: list[Any] = []
        self.show = warnings.showwarning

    def enter(self) -> None:
        with self.lock:
            if not self.n_inside:
                self.restore.enter_context(warnings.catch_warnings())
                self.filters = list(warnings.filters)
                if warnings.showwarning is not _route:
                    self.show = warnings.showwarning
            self.n_inside += 1
            warnings.simplefilter("always", _Overheard)
            warnings.showwarning = _route

    def leave(self) -> None:
        with self.lock:
            self.n_inside -= 1
            if self.n_inside:  # learners in threads may have left their own filters behind
                warnings.filters = [("always", None, _Overheard, None, 0), *self.filters]
            else:
                self.restore.close()


_SHELTER = _Shelter()


@contextmanager
def shelter() -> Iterator[None]:
    """Keep the caller's filters from harm. scikit-learn's own input checks change them too."""
    _SHELTER.enter()
    try:
        yield
    finally:
        _SHELTER.leave()


def sheltered(function: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
    """Run it in the `shelter`. Its warnings still point at the caller's line."""

    @wraps(function)
    def in_shelter(*args: _Arguments.args, **kwargs: _Arguments.kwargs) -> _Result:
        with shelter():
            return function(*args, **kwargs)

    return in_shelter


@contextmanager
def listening() -> Iterator[list[Heard]]:
    """A list that takes every warning of this thread, in place of showing or raising it."""
    thread = threading.current_thread()
    outer_log = _logs.get(thread)
    log: list[Heard] = []
    with shelter():
        _logs[thread] = log
        try:
            yield log
        finally:
            if outer_log is None:
                del _logs[thread]
            else:
                _logs[thread] = outer_log


def _route(
    message: Warning | str,
    category: type[Warning],
    filename: str,
    lineno: int,
    file: Any = None,
    line: str | None = None,
) -> None:
    log = _current_log()
    if log is None:
        _SHELTER.show(message, category, filename, lineno, file, line)
    else:
        log.append(Heard(str(message), category, filename, lineno, _module_of(filename)))


def _module_of(filename: str) -> str:
    """The name of the running module that a warning points to, or "" if there is none."""
    frame = inspect.currentframe()
    while frame is not None:
        is_relayed = frame.f_code is pass_on.__code__
        if is_relayed and frame.f_locals["heard"].filename == filename:
            return frame.f_locals["heard"].module
        if frame.f_code.co_filename == filename:
            return frame.f_globals.get("__name__", "")
        frame = frame.f_back
    return ""


def pass_on(all_heard: Iterable[Heard], prefix: str = "") -> None:
    """Raise each once. A learner's keeps its place of origin, so that filters by module work."""
    distinct = {(heard.category, heard.message): heard for heard in all_heard}
    for heard in distinct.values():
        message = prefix + heard.message
        points_here = not heard.module or heard.module.startswith("sklearn_aipw.")
        if points_here or issubclass(heard.category, AIPWWarning):
            warn([message], heard.category)
        else:
            warnings.warn_explicit(
                message, heard.category, heard.filename, heard.line, heard.module
            )
