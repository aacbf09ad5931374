"""The check for anomalies."""

from collections.abc import Iterator, Sequence
from math import inf, isnan

import numpy as np

from siameseduo.checks.deviations import Deviations
from siameseduo.checks.findings import Change, Finding, Slot
from siameseduo.checks.usual import measures
from siameseduo.checks.usual.accepting import accept_signal, let_go
from siameseduo.checks.usual.describing import deviations_of
from siameseduo.checks.usual.expected import weekly_band
from siameseduo.checks.usual.explanation import finding_of
from siameseduo.checks.usual.schedule import usual_in
from siameseduo.checks.usual.state import DESCRIBED, FORMAT, FOUND, PAST, SIGNAL, SOURCE, Records
from siameseduo.checks.usual.stream import run_rows
from siameseduo.settings.model import ModelSettings
from siameseduo.signals.batch import Batch, Numbers
from siameseduo.signals.kinds import STATE
from siameseduo.signals.table import SignalTable, SourceSignals


class Usual:
    """Learns what is usual for each signal, and tells when a source leaves it and comes back.

    Each value is compared with what the signal does at any time, at this hour, under this load and
    just before (measures.py). Distances outside its bands (bands.py) add up to the source's score
    (scores.py), and a high score is a finding, which stands until the signals are back
    (episodes.py). It needs no labels, and is for changes that take minutes or hours.

    A machine's load follows the day. On the fourth, its temperature is up for two hours:

    >>> from siameseduo.signals.batch import Batcher
    >>> times = np.arange(0, 5 * 86400, 300.0)
    >>> rows = np.random.default_rng(0).normal([50, 70], 1, (len(times), 2))
    >>> rows[:, 0] += 20 * np.sin(2 * np.pi * times / 86400)
    >>> rows[1000:1024, 1] += 20
    >>> batcher, check = Batcher(table := SignalTable()), Usual(ModelSettings(), table)
    >>> table.add_signals(pump := table.add("pump-1"), ["load", "temp"])
    >>> changes = list(check.run(batcher.of_rows([pump.slot] * len(times), times, rows)))
    >>> row, _, found = next(each for each in changes if each.finding and each.finding.score > 1)
    >>> row, found.severity, found.names, round(found.signals[0].expected)
    (1000, 'warning', ['temp'], 70)
    """

    slots: Sequence[Slot] = ("anomaly",)

    def __init__(self, settings: ModelSettings, table: SignalTable) -> None:
        self._table, self._alarms_per_day = table, float(settings.alarms_per_day)
        self._records = table.records("usual", FORMAT, SOURCE, SIGNAL, PAST)
        # By row of the last batch: an anomaly that only goes on, or the calm after one has ended.
        self.described: dict[int, Deviations] = {}

    def run(self, batch: Batch) -> Iterator[Change]:
        table, sources, changes, row = self._table, self._records.sources, [], -1
        (signals, pasts), self.described = self._records.signals, {}
        state = sources, signals, pasts, table.first, table.roles
        rows = batch.slots, batch.times, batch.starts, batch.values, batch.kinds
        while (row := run_rows(*state, *rows, self._alarms_per_day, row + 1)) < len(batch.slots):
            source = batch.source(row)
            own, span = sources[source.slot], table.span(source)
            if own["news"] == FOUND:
                changes.append(Change(row, "anomaly", finding_of(source, own, signals[span])))
                continue
            self.described[row] = deviations_of(source, own, signals[span])
            if own["news"] != DESCRIBED:
                changes.append(Change(row, "anomaly", None))
        return iter(changes)

    def release(self, source: SourceSignals) -> None:
        signals, _ = self._signals(source)
        for place in np.flatnonzero(signals["is_out"]):
            let_go(signals[place])
        own = self._records.sources[source.slot]
        for field in (
            "is_open",
            "is_retold",
            "episode_count",
            "severity",
            "told",
            "top",
            "out",
            "echo",
            "described",
        ):
            own[field] = 0

    def accept(self, source: SourceSignals, finding: Finding) -> None:
        """Signals that are not out need nothing, since what they do is being learned."""
        (signals, pasts), names = self._signals(source), set(finding.names)
        is_own = finding.type == "anomaly"
        for place, name in enumerate(source.names):
            signal = signals[place]
            is_word = is_own and name in names and signal["kind"] == STATE
            if is_word or (signal["is_out"] and (is_own or name in names)):
                accept_signal(signal, pasts[place])
        if is_own:
            self.release(source)

    def warm_until(self, source: SourceSignals) -> float | None:
        """When its warm-up will end at its present pace: None if it has, inf before any reading."""
        own = self._records.sources[source.slot]
        if own["is_warm"] or not own["count"]:
            return None if own["is_warm"] else inf
        age, count, step = float(own["age"]), int(own["count"]), float(own["step"])
        soonest, latest = measures.FAST_SECONDS
        left = max((measures.FAST_READINGS + 1 - count) * step, soonest - age)
        if not step or age + left > latest:
            left = max((measures.WARM_READINGS - count) * step, measures.WARM_SECONDS - age)
        return float(own["time"]) + left

    def usual(self, source: SourceSignals, name: str, hours: Sequence[int]) -> dict[int, float]:
        """A signal's usual level in those of these hours since the epoch for which it is known."""
        pasts, levels = self._signals(source)[1], np.empty(len(hours))
        usual_in(pasts, source.layout.places[name], np.array(hours, np.int64), levels)
        found = zip(hours, levels.tolist(), strict=True)
        return {hour: level for hour, level in found if not isnan(level)}

    def band(self, source: SourceSignals, name: str) -> Numbers:
        """A signal's expected low and high in each hour of the week."""
        (signals, pasts), place = self._signals(source), source.layout.places[name]
        return weekly_band(signals[place], pasts[place])

    def _signals(self, source: SourceSignals) -> tuple[Records, Records]:
        (signals, pasts), span = self._records.signals, self._table.span(source)
        return signals[span], pasts[span]
