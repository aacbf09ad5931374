"""Runs one model's readings through the detector, each in its source's slot."""

import logging
from collections.abc import Callable, Sequence
from math import inf, isfinite

import numpy as np

from siameseduo.checks.classifier.reader import Rows
from siameseduo.checks.usual import Described, Detector
from siameseduo.events.updates import ANOMALY, Finding
from siameseduo.learning.method import Mask
from siameseduo.limits import EVENT_SIGNALS, NAME_LENGTH
from siameseduo.messages.outputs import Signal
from siameseduo.messages.records import Reading
from siameseduo.messages.selectors import at
from siameseduo.messages.values import is_truth, number, state_code
from siameseduo.monitor.learned import HISTORY, Learned, Slot
from siameseduo.monitor.sources import Source

log = logging.getLogger(__name__)


class Anomalies:
    def __init__(
        self, signals: tuple[str, ...], alarms_per_day: float, stored: Callable[[str], object]
    ) -> None:
        self.signals, self._stored = signals, stored
        self._detector = Detector(len(signals), alarms_per_day)
        self._size, self._places = 0, {name: place for place, name in enumerate(signals)}

    def observe(
        self, parsed: Rows, sources: Sequence[Source], taken: Mask, muted: Mask
    ) -> dict[int, Finding | str]:
        """By reading: what is new of an episode, or why that ends."""
        numbers = {source: self._slot_of(source).number for source in dict.fromkeys(sources)}
        slots, rows = np.array([numbers[source] for source in sources]), np.flatnonzero(taken)
        rows = rows[slots[rows].argsort(kind="stable")]  # so that each state stays in the cache
        times = np.array([reading.time for reading in parsed.readings])
        values = parsed.matrix[rows]
        values[muted[rows]] = np.nan
        changes = self._detector.episodes(slots[rows], times[rows], values)
        return {
            (row := int(rows[each.row])): (
                self._finding(each, parsed.readings[row])
                if isinstance(each, Described)
                else each.reason
            )
            for each in changes
        }

    def _slot_of(self, source: Source) -> Slot:
        assert source.state.condition is not None
        slot, overhauls = source.slot, source.state.condition.overhauls
        if slot is None or slot.detector is not self._detector or slot.overhauls < overhauls:
            learned = source.learned()
            slot = self._place(
                source, learned if learned and learned.overhauls >= overhauls else None
            )
        if (offered := self._stored(HISTORY + source.name)) is not source.history:
            source.history, until = offered, slot.warm_until
            if offered and until is not None:
                history = HISTORY.read(offered)
                if history.warm_until is None or until == inf:
                    slot = self._place(source, history)
        return slot

    def _place(self, source: Source, learned: Learned | None) -> Slot:
        """With what was learned, for the signals that the model still has."""
        source.unlearn()
        own, number = source.state.condition, None
        assert own is not None
        if learned and not self._places.keys().isdisjoint(learned.signals):
            is_same = learned.signals == self.signals
            try:
                places = None if is_same else list(map(self._places.get, learned.signals))
                number = self._detector.load(learned.data, places)
            except ValueError as error:
                log.error("source %r warms up again: %s", source.name, error)
        if number is None:
            number, own.anomaly = self._detector.add(), "forgotten"
        self._size = self._size or len(self._detector.dump(number))
        source.slot = Slot(self._detector, number, self.signals, own.overhauls, self._size)
        return source.slot

    def _finding(self, episode: Described, reading: Reading) -> Finding:
        signals = []
        for each in episode.signals[:EVENT_SIGNALS]:
            value, expected, low, high = map(
                _shown, (each.value, each.expected, each.low, each.high)
            )
            name = self.signals[each.index]
            state = _state(at(reading.features, name), value)
            signals.append(Signal(name, value, expected, low, high, each.is_rate, state))
        return Finding(
            ANOMALY, None, episode.since, (), tuple(signals), episode.score, episode.signature
        )


def _state(given: object, value: float | None) -> str | None:
    """The word that a value is the number of."""
    is_word = isinstance(given, str) and (is_truth(given) or number(given) is None)
    return str(given)[:NAME_LENGTH] if is_word and value == _shown(state_code(str(given))) else None


def _shown(value: float) -> float | None:
    """Without the noise of single precision, and without what JSON cannot hold."""
    return float(f"{value:.7g}") if isfinite(value) else None
