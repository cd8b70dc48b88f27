"""A list whose items are worked out when they are read."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class OnDemand:
    """``[make(0), ..., make(length - 1)]``, of which nothing is stored.

    A thousand results on a million rows then need the memory of one.
    """

    make: Callable[[int], np.ndarray]
    length: int

    def __len__(self) -> int:
        return self.length

    def __getitem__(self, position: int) -> np.ndarray:
        return self.make(position)

    def __iter__(self) -> Iterator[np.ndarray]:
        return map(self.make, range(self.length))


Arrays = list[np.ndarray] | OnDemand
