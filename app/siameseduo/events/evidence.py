"""What the scoring half shows with an update, and the trend that an event keeps of that."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from msgspec import Struct

from siameseduo.learning.method import Floats, State
from siameseduo.messages.outputs import Event, Signal
from siameseduo.signals.summaries import split_name
from siameseduo.signals.trends import Trend, packed_points

_SENT_WHOLE = 64  # features; of more, only some are sent
_SIGNALS, _POINTS = 6, 180
_HOUR = 3600

Rhythms = dict[str, list[tuple[int, float]]]  # by signal: hours, and its usual level in each


class Evidence(Struct):
    points: bytes  # of the source's trend
    columns: Sequence[int]
    reading: str = ""  # its id
    row: bytes = b""  # as the classifier saw it, if the reading made one
    abnormal: bool = False  # what the classifier said of that
    rhythms: Rhythms = {}

    @classmethod
    def of(cls, trend: bytes, names: Sequence[str], wanted: Sequence[str]) -> Self:
        whole = Trend(trend, range(len(names)))
        if trend and len(names) > _SENT_WHOLE:
            whole = whole.only(_columns(whole, names, wanted))
        return cls(whole.points, list(whole.columns) if trend else [])

    @property
    def trend(self) -> Trend:
        return Trend(self.points, self.columns)

    def fits(self, width: int) -> bool:
        return len(self.row) == 8 * width

    @property
    def features(self) -> Floats:
        return np.frombuffer(self.row, "<f8").copy()


class KeptTrend(Struct):
    """A few signals, from before an event to its close. A long one keeps fewer of its points."""

    names: list[str]
    points: bytes = b""
    rhythms: Rhythms = {}

    @classmethod
    def start(cls, event: Event, evidence: Evidence, names: Sequence[str]) -> Self:
        wanted = [*(signal.name for signal in event.signals), *event.features]
        return cls([names[column] for column in _columns(evidence.trend, names, wanted)])

    def extend(self, evidence: Evidence, names: Sequence[str]) -> None:
        times, values = Trend(self.points, range(len(self.names))).arrays()
        new_times, sent = evidence.trend.arrays()
        new = np.full((len(new_times), len(self.names)), np.nan)
        places = {names[column]: place for place, column in enumerate(evidence.columns)}
        for own, name in enumerate(self.names):
            if name in places:
                new[:, own] = sent[:, places[name]]
        later = new_times > times.max(initial=-np.inf)
        times, values = np.append(times, new_times[later]), np.vstack([values, new[later]])
        kept = np.arange(len(times))
        while len(kept) > _POINTS:  # the first third, which leads up to the opening, stays whole
            first = _POINTS // 3
            crowding = times[kept[first + 1 :]] - times[kept[first - 1 : -2]]
            kept = np.delete(kept, first + crowding.argmin())
        self.points = packed_points(times[kept], values[kept])
        hours = hours_around(times[kept])
        for name in evidence.rhythms | self.rhythms:
            known = dict([*evidence.rhythms.get(name, ()), *self.rhythms.get(name, ())])
            self.rhythms[name] = [(hour, known[hour]) for hour in hours if hour in known]

    def band_of(self, signal: Signal, opened: float) -> list[tuple[float, float]]:
        """At each point: the band at the opening, moved along with the signal's daily rhythm.

        One that is wider than the rhythm already allows for it, and stays where it is.
        """
        if signal.low is None or signal.high is None:
            return []
        times = Trend(self.points, range(len(self.names))).arrays()[0]
        hours, levels = np.array(self.rhythms.get(signal.name) or [(0, 0)], float).T
        usual = np.interp(np.append(times, opened) / _HOUR, hours + 0.5, levels)
        moves = (usual[:-1] - usual[-1]) * (np.ptp(levels) > signal.high - signal.low)
        return [(signal.low + move, signal.high + move) for move in moves.tolist()]

    def message(self) -> State | None:
        return Trend(self.points, range(len(self.names))).message(self.names)


def hours_around(times: Floats) -> list[int]:
    """Those whose middles are on either side of each time."""
    hours = set((times / _HOUR - 0.5).astype(int).tolist())
    return sorted({hour + side for hour in hours for side in (0, 1)})


def _columns(trend: Trend, names: Sequence[str], wanted: Sequence[str]) -> list[int]:
    """The features that are wanted, or are a window's summary of one; else those that changed."""
    columns = trend.columns if wanted else ()
    found = {split_name(names[column])[0]: column for column in reversed(columns)}
    found |= {names[column]: column for column in columns}
    named = [found[name] for name in wanted if name in found]
    return (named or list(trend.narrowed().columns))[:_SIGNALS]
