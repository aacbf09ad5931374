"""The check for slow change."""

import zlib
from collections.abc import Iterator, Sequence
from difflib import get_close_matches
from math import isnan
from typing import Any, NamedTuple

import numpy as np

from siameseduo.checks.drift import collecting, history, meanings, records, review
from siameseduo.checks.drift.records import NONE, NOTICE, WARNING
from siameseduo.checks.drift.summaries import Summary
from siameseduo.checks.findings import Change, Finding, Slot
from siameseduo.errors import InputError
from siameseduo.limits import EVENT_SIGNALS
from siameseduo.messages.outputs import SEVERITIES, Signal
from siameseduo.settings.model import ModelSettings
from siameseduo.signals import kinds
from siameseduo.signals.batch import Batch
from siameseduo.signals.table import Learned, SignalTable, SourceSignals
from siameseduo.times import DAY

Points = list[tuple[float, float]]


class SignalHistory(NamedTuple):
    """A signal's long history, oldest first. Each point is the start of its time, and a value."""

    hours: Points  # means, for two weeks
    days: Points  # levels in the hours that its source worked, for a year
    reference: float | None  # its level at the reference's usual load, once it has one
    rate: bool  # it is a running total, and these are its rise a second


class Drift:
    """Finds signals that keep moving away from their reference, or are heading for a bound.

    It keeps each signal's hourly means. The first week of them is the signal's reference: its
    level at each load, in the hours that the source works. Only an acceptance renews that. Four
    times a day, the last day is held against it. A signal that is far out, and got there over three
    periods running rather than in a step, has drifted. Each hour, a signal that has a bound also
    gets a forecast of when it will be there.

    >>> from siameseduo.signals.batch import Batcher
    >>> batcher, check = Batcher(table := SignalTable()), Drift(ModelSettings(), table)
    >>> table.add_signals(host := table.add("db-1"), ["disk_used_percent"])
    >>> hours = np.arange(24 * 8)
    >>> batch = batcher.of_rows([host.slot] * len(hours), hours * 3600, 30 + hours[:, None] / 5)
    >>> change = next(check.run(batch))
    >>> change.finding.severity, change.finding.signals[0].text()
    ('warning', 'disk_used_percent is 66.4, full in 6 to 8 days')
    """

    slots: Sequence[Slot] = ("drift",)

    def __init__(self, settings: ModelSettings, table: SignalTable) -> None:
        self._table, self._rules = table, [rule for rule in settings.rules if rule.is_limit]
        self._records = table.records(
            "drift", records.FORMAT, records.SOURCE, records.SIGNAL, history.HISTORY
        )
        self.summaries: dict[int, Summary] = {}  # of the last batch, by the row that ended a day
        # Bounds come from the rules, so they are dropped with the rules that they were kept for.
        rules = zlib.crc32("".join(rule.model_dump_json() for rule in self._rules).encode())
        self._meanings = table.records(f"bounds {rules:x}", 1, np.dtype("u1"), meanings.MEANING)

    def run(self, batch: Batch) -> Iterator[Change]:
        self.summaries = {}
        table, (signals, histories), row = self._table, self._records.signals, 0
        state = self._records.sources, signals, history.strips_of(histories)
        readings = batch.slots, batch.times, batch.starts, batch.raw, batch.values, batch.kinds
        arrays: Any = *state, self._meanings.signals[0], table.first, table.roles, *readings
        while True:
            row, cause = collecting.collect(row, *arrays)
            if cause == collecting.DONE:
                return
            if cause == collecting.NEW_SIGNAL:
                self._look_up(batch.source(row))
            else:
                for finding in self._review(batch.source(row), row, float(batch.times[row])):
                    yield Change(row, "drift", finding)

    def release(self, source: SourceSignals) -> None:
        own = self._records.sources[source.slot]
        own["told"] = 0

    def accept(self, source: SourceSignals, finding: Finding) -> None:
        if finding.type not in ("anomaly", "drift"):
            return
        own, signals = self._records.sources[source.slot], self._signals(source)
        is_named = np.isin(source.names, finding.names)
        if finding.type == "drift":
            is_named |= self._severities(signals) >= (WARNING if own["is_warned"] else NOTICE)
            # It is told again only if its time left becomes critical.
            signals["accepted_urgency"] = signals["urgency"]
            own["told"], own["is_warned"] = 0, False
        review.renew(signals, is_named, own["hour"] + 1)

    def history_of(self, source: SourceSignals, name: str) -> SignalHistory:
        """One signal's hours and days. Raises InputError if the source has no such signal."""
        if (place := source.layout.places.get(name)) is None:
            near = get_close_matches(name, source.layout.places, 1)
            hint = "".join(f": did you mean {each!r}?" for each in near)
            raise InputError(f"source {source.source!r} has no signal {name!r}{hint}")
        look = self._look(source)
        own, strips = look.signals[place], look.strips[place : place + 1]
        set_back = 3600 * int(look.source["set_back"])

        def points(ring: history.Ring, now: int, count: int, seconds: int) -> Points:
            values = history.read(strips, ring, now - 1, count)[0].tolist()
            starts = (seconds * (now - 1 - back) - set_back for back in range(count))
            return [(float(t), v) for t, v in zip(starts, values, strict=True) if v == v][::-1]

        return SignalHistory(
            points(history.HOURLY, int(own["hour"]), history.HOURS, 3600),
            points(history.DAILY, int(own["hour"]) // 24, history.DAYS, DAY),
            float(own["level"]) if own["hours_a_day"] else None,
            bool(own["kind"] == kinds.TOTAL),
        )

    def _signals(self, source: SourceSignals) -> Any:
        return self._records.signals[0][self._table.span(source)]

    def _look(self, source: SourceSignals) -> review.Review:
        span = self._table.span(source)
        strips = history.strips_of(self._records.signals[1][span])
        meant, roles = self._meanings.signals[0][span], self._table.roles[span]
        own = self._records.sources[source.slot]
        return review.Review(own, self._signals(source), strips, meant, roles)

    def _look_up(self, source: SourceSignals) -> None:
        own = self._meanings.signals[0][self._table.span(source)]
        for place in np.flatnonzero(own["flags"] == 0).tolist():
            own[place] = meanings.meaning(self._rules, source.source, source.names[place])

    def _review(self, source: SourceSignals, row: int, time: float) -> Iterator[Finding | None]:
        """Look at a source whose hour has ended, and give its finding if that has changed."""
        look = self._look(source)
        own, hour, last = look.source, look.hour, int(look.source["reviewed"])
        is_due = hour // collecting.REVIEW_HOURS > last // collecting.REVIEW_HOURS
        is_new_day = hour // 24 > last // 24
        if is_new_day:
            if hour - last < history.HOURS - 24:
                look.keep_day(last // 24)
            look.learn({source.layout.places[name]: each for name, each in source.words.items()})
            look = self._look(source)
        look.end_ruled_out()
        if own["is_warned"]:
            look.end_repaired()
        if is_due:
            own["reviewed"] = hour
            if look.signals["hours_a_day"].any():
                look.judge(time)
        if is_new_day and hour - own["first_hour"] >= 24:
            self.summaries[row] = Summary.of(time, source.names, look.summary())
        yield from self._changes(source, time, is_due if own["is_warned"] else is_new_day)

    def _changes(
        self, source: SourceSignals, time: float, is_stale: bool
    ) -> Iterator[Finding | None]:
        own, signals = self._records.sources[source.slot], self._signals(source)
        severities = self._severities(signals)
        worst = int(severities.max(initial=NONE))
        if own["told"] and (worst == NONE or (own["is_warned"] and worst == NOTICE)):
            own["told"] = 0
            yield None
        own["is_warned"] = worst >= WARNING
        if worst == NONE:
            return
        places = np.flatnonzero(severities >= min(worst, WARNING))
        parts = places, severities[places], signals["told_at"][places]
        told = zlib.crc32(b"".join(part.tobytes() for part in parts)) + 1
        if told != own["told"] or is_stale:
            own["told"], named = told, signals[places]
            sizes = named["size"] * (named["severity"] > NONE)
            order = np.lexsort((-sizes, -named["urgency"].astype(int), -severities[places]))
            found = tuple(
                _signal(source.names[place], signals[place], time)
                for place in places[order[:EVENT_SIGNALS]]
            )
            yield Finding("drift", float(named["since"].min()), SEVERITIES[worst - 1], found)

    @staticmethod
    def _severities(signals: Any) -> Any:
        urgency = np.where(signals["urgency"] > signals["accepted_urgency"], signals["urgency"], 0)
        return np.maximum(signals["severity"], urgency).astype(int)


def stored_history(source: str, learned: Learned, name: str) -> SignalHistory:
    """One signal's history, from its source's checkpoint."""
    check = Drift(ModelSettings(), table := SignalTable())
    return check.history_of(table.add(source, learned), name)


def _signal(name: str, own: Any, time: float) -> Signal:
    """A signal as its event shows it."""
    value, is_rate = float(own["value"]), bool(own["kind"] == kinds.TOTAL)
    expected = low = high = limit = reaches_at = time_left = None
    if own["severity"]:
        expected = value - float(own["offset"])
        expected *= abs(expected) > 1e-5 * abs(value)  # the history's rounding is not shown
        low, high = expected - float(own["unit"]) / 2, expected + float(own["unit"]) / 2
    if own["urgency"]:
        value, bound = float(own["latest"]), float(f"{own['bound']:.7g}")
        likeliest, least, most = (float(own["told_at"]) + each for each in own["left"].tolist())
        if likeliest > own["told_at"]:
            reaches_at, time_left = likeliest, (max(least - time, 0), max(most - time, 0))
        limit = None if isnan(likeliest) else bound
    return Signal(name, value, expected, low, high, is_rate, None, limit, reaches_at, time_left)
