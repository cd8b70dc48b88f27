"""One thing to be predicted out of fold, and by what."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sklearn_aipw._crossfit.prepare import Learner


class TaskName(NamedTuple):
    """What a task predicts, such as ``("outcome", 2)`` for the third outcome."""

    kind: str
    number: int


@dataclass(frozen=True, eq=False)
class Task:
    """A learner to be fitted in every fold, on that fold's eligible training rows.

    Attributes
    ----------
    name : TaskName
        Its key in the `CrossFit`.
    learner : Learner or ndarray
        The learner, or else each row's value where those are known and nothing need be fitted.
    target : ndarray or callable
        What it predicts, by row. A task that waits for others gives a function, which is called in
        each fold with one array for each of them: the predictions for every row by that fold's
        learner. It returns the target.
    eligible : ndarray of bool or None
        The rows that it may learn from. None means all. It predicts every row regardless.
    columns : sequence of int or None
        The positions of the covariates that it sees. None means all.
    waits_for : tuple of TaskName
        The tasks whose predictions make its target. They come before it in a list of tasks.
    floor : float
        For a task that predicts a probability: the least value by which anything is divided.
    subject : str or None
        What a message calls the target, where there are several to tell apart.
    """

    name: TaskName
    learner: Learner | np.ndarray
    target: np.ndarray | Callable[..., np.ndarray]
    eligible: np.ndarray | None = None
    columns: Sequence[int] | None = None
    waits_for: tuple[TaskName, ...] = ()
    floor: float = 0.0
    subject: str | None = None


def in_stages(tasks: Sequence[Task]) -> list[list[Task]]:
    """Sort the tasks into stages, each of which waits only for those before it."""
    stage_of: dict[TaskName, int] = {}
    for task in tasks:
        awaited = [stage_of[name] for name in task.waits_for]
        stage_of[task.name] = 1 + max(awaited, default=-1)
    n_stages = 1 + max(stage_of.values(), default=-1)
    return [[task for task in tasks if stage_of[task.name] == k] for k in range(n_stages)]
