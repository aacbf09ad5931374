"""What the course of a column's values says that it is."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

_RISES, _READINGS = 8, 20  # fewer could be chance, or a machine that is warming
_RISES_A_RESET = 20


class Course:
    """How often each of one source's signals has risen and fallen.

    >>> course = Course(2)
    >>> course.add(np.array([[minute // 2, minute % 7] for minute in range(30)], float))
    >>> course.only_rising()
    [0]
    """

    def __init__(self, signals: int) -> None:
        self.readings, self._last = 0, np.full(signals, np.nan)
        self.rises, self.falls = np.zeros(signals, int), np.zeros(signals, int)

    @property
    def may_rise(self) -> bool:
        """Whether any signal has yet to show that it is no running total."""
        return bool((self.falls < np.maximum(3, self.rises // _RISES_A_RESET + 1)).any())

    def add(self, rows: NDArray[np.floating[Any]]) -> None:
        """In time order. NaN is passed over."""
        values = np.vstack([self._last, rows])
        known = np.where(np.isnan(values), 0, np.arange(len(values))[:, None])
        values = np.take_along_axis(values, np.maximum.accumulate(known), axis=0)
        self.rises += (values[1:] > values[:-1]).sum(axis=0)
        self.falls += (values[1:] < values[:-1]).sum(axis=0)
        self.readings, self._last = self.readings + len(rows), values[-1]

    def only_rising(self) -> list[int]:
        """But for a rare reset."""
        rising = (self.rises >= _RISES) & (self.rises >= _RISES_A_RESET * self.falls)
        return list(np.flatnonzero(rising).tolist()) if self.readings >= _READINGS else []
