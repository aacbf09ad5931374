"""The check for sudden anomalies."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from math import isfinite
from typing import Any

import numpy as np

from siameseduo.checks.findings import Change, Finding, Slot
from siameseduo.checks.signatures import Signature
from siameseduo.checks.usual import clock
from siameseduo.checks.usual.events import DESCRIBED, OPENED
from siameseduo.checks.usual.state import FORMAT, PAST, SIGNAL, SOURCE, WEEK_HOURS, forget_signal
from siameseduo.checks.usual.stream import observe_rows
from siameseduo.limits import EVENT_SIGNALS
from siameseduo.messages.outputs import Signal
from siameseduo.settings.model import ModelSettings
from siameseduo.signals.batch import Batch
from siameseduo.signals.table import SignalTable, SourceSignals


class Usual:
    """Learns what is usual for each source, and tells when a source leaves it and comes back."""

    slots: Sequence[Slot] = ("anomaly",)

    def __init__(self, settings: ModelSettings, table: SignalTable) -> None:
        self._table, self._alarms_per_day = table, float(settings.alarms_per_day)
        self._records = table.records("usual", FORMAT, SOURCE, SIGNAL, PAST)

    def run(self, batch: Batch) -> Iterator[Change]:
        state: Any = self._records.sources, *self._records.signals, self._table.first
        rows: Any = (
            batch.slots,
            batch.times,
            batch.starts,
            np.where(np.isnan(batch.values), np.nan, batch.raw),
        )
        rows = (*rows[:3], np.where(batch.kinds & 2, batch.raw, rows[3]))
        changes, deviations = observe_rows(*state, *(*rows, self._alarms_per_day))
        named = defaultdict(list)
        for row, place, *figures, strength, is_rate, _ in deviations:
            source, (value, *band) = batch.source(row), map(_shown, figures)
            name = source.names[place]
            word = (
                source.words[name][int(batch.raw[batch.starts[row] + place])]
                if name in source.words and isfinite(batch.raw[batch.starts[row] + place])
                else None
            )
            named[row].append(
                (-strength, place, Signal(name, value, band[0], band[1], band[2], is_rate, word))
            )
        for row, change, since, score, values in changes:
            finding = None
            if change in (OPENED, DESCRIBED):
                signals = tuple(each[2] for each in sorted(named[row])[:EVENT_SIGNALS])
                signature = Signature.of(batch.source(row).names, values)
                severity: Any = "warning" if score > 1 else "notice"
                finding = Finding(
                    "anomaly", since, severity, signals, score=score, signature=signature
                )
            yield Change(row, "anomaly", finding)

    def release(self, source: SourceSignals) -> None:
        own = self._records.sources[source.slot]
        own["open"], own["since"], own["described"] = 0, np.nan, 0

    def accept(self, source: SourceSignals, finding: Finding) -> None:
        signals, pasts = (each[self._table.span(source)] for each in self._records.signals)
        for place in map(source.layout.places.get, finding.names):
            if place is not None:
                forget_signal(signals[place], pasts[place])
        if finding.type == "anomaly":
            self.release(source)

    def warm_until(self, source: SourceSignals) -> float | None:
        """When its warm-up will end at its present pace: None if it has, inf before any reading."""
        return clock.warm_until(self._records.sources[source.slot])

    def usual(self, source: SourceSignals, name: str, hour: int) -> float | None:
        """The median of a signal's means at this hour on the six days before, less events."""
        signals, pasts = self._records.signals
        position = self._table.span(source).start + source.layout.places[name]
        places = (hour - 24 * np.arange(1, 7)) % WEEK_HOURS
        means = pasts["hour_means"][position, places]
        is_calm = self._records.sources["troubles"][source.slot, places] == 0
        known = sorted(means[np.isfinite(means) & is_calm].tolist())
        middle = (known[len(known) // 2] + known[~(len(known) // 2)]) / 2 if known else None
        return None if middle is None else float(signals["origin"][position] + middle)


def _shown(value: float) -> float | None:
    """Without the noise of single precision, and without what JSON cannot hold."""
    return float(f"{value:.7g}") if isfinite(value) else None
