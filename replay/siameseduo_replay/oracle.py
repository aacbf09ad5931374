"""Stands in for the person who answers queries."""

from collections import deque

import numpy as np

from siameseduo.errors import InputError
from siameseduo.learning.method import Floats
from siameseduo_replay.data.stream import Stream
from siameseduo_replay.delay import Delay

_AT_ONCE = Delay()


class Oracle:
    """Answers `delay` after it is asked, and a share `noise` of the time wrongly.

    Which rows it gets wrong depends on the seed alone, so methods meet the same mistakes.

    >>> oracle = Oracle(Stream("pump", ["temp"], np.array([[96.0]]), ["hot"]), Delay(readings=50))
    >>> oracle.ask(row=0, position=1)
    >>> oracle.answers(position=50), oracle.answers(position=51)
    ([], [(0, 'hot')])
    """

    def __init__(
        self, stream: Stream, delay: Delay = _AT_ONCE, noise: float = 0.0, seed: int = 0
    ) -> None:
        self._answers = list(stream.labels)
        self._delay, self._clock = delay, _clock(stream) if delay.seconds else np.empty(0)
        self._waiting: deque[tuple[int, int]] = deque()
        rng, classes = np.random.default_rng([seed, 1]), stream.classes
        for row in np.flatnonzero(rng.random(len(stream)) < noise):
            others = [name for name in classes if name != stream.labels[row]]
            if others and stream.labels[row] is not None:
                self._answers[row] = others[rng.integers(len(others))]

    def ask(self, row: int, position: int) -> None:
        """Hear a query about `row` when `position` readings have passed."""
        self._waiting.append((self._delay.due(self._clock, position), row))

    def next_due(self) -> int | None:
        return self._waiting[0][0] if self._waiting else None

    def answers(self, position: int) -> list[tuple[int, str | None]]:
        """The rows and labels now due. None is "cannot tell"."""
        due = []
        while self._waiting and self._waiting[0][0] <= position:
            _, row = self._waiting.popleft()
            due.append((row, self._answers[row]))
        return due


def _clock(stream: Stream) -> Floats:
    """The latest time so far, at each reading."""
    if stream.times is None or np.isnan(stream.times).all():
        raise InputError("--label-delay as a duration needs the readings' --time-column")
    known = np.where(np.isnan(stream.times), np.nanmin(stream.times), stream.times)
    return np.maximum.accumulate(known)
