"""One batch of readings on its way through the checks, and the updates that come of it."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import count
from math import inf
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np
from msgspec import structs

from siameseduo.checks.classifier.check import Classified
from siameseduo.checks.classifier.periods import NO_ROW
from siameseduo.checks.findings import Change, Finding
from siameseduo.events.lifecycle import ACCEPTABLE
from siameseduo.events.updates import ANNOUNCED
from siameseduo.messages.records import Reading
from siameseduo.monitor.checks import Checks
from siameseduo.monitor.conditions import Conditions
from siameseduo.monitor.showing import Showing
from siameseduo.monitor.silence import Moment, Silence
from siameseduo.monitor.sources import Condition, Source
from siameseduo.signals.clock import LEAP, ON_TIME, SET_BACK, Timing
from siameseduo.signals.intake import Values
from siameseduo.signals.trends import BatchTrends

IN_MUTE, IN_CHANGE = 1, 2


@dataclass
class Arrivals:
    """A batch's usable readings, and what is known of each before any check has seen it."""

    readings: Sequence[Reading]
    sources: Sequence[Source]
    values: Sequence[Values]
    timings: Sequence[Timing]  # empty if their order does not matter
    excuses: Sequence[int]  # IN_MUTE, IN_CHANGE or 0


class _Row(NamedTuple):
    arrival: int  # its place among the arrivals
    source: Source
    time: float
    before: float  # the time of its source's previous reading
    values: Values
    verdict: str | None


class Round:
    """Takes the arrivals in order, and gives the checks as many rows at a time as it can.

    The rows so far are checked whenever something must be done to a source between two of its
    readings, such as at the start of a mute. So how readings are batched changes nothing.
    """

    def __init__(
        self,
        checks: Checks,
        conditions: Conditions,
        silence: Silence,
        arrivals: Arrivals,
        classified: Classified | None,
        offline: bool,
    ) -> None:
        self._checks, self._conditions, self._silence = checks, conditions, silence
        self._arrivals, self._classified, self._offline = arrivals, classified, offline
        self._now = -inf  # the worker's clock
        self._rows: list[tuple[int, Source, float, float, Values, str | None]] = []
        self._due: list[int] = []  # the rows that need an update even if no check has news
        self._moments: list[Moment] = []  # by arrival
        self._showing = Showing(checks, classified)
        self._wait = checks.intake.settings.silent_after or inf
        self._checked, self._told = 0, len(conditions.updates)
        self.causes: list[int] = []  # for each update made, the arrival at which it became known

    def run(self, now: float) -> None:
        self._now = now
        arrivals, silence, rows = self._arrivals, self._silence, self._rows
        hear, moment, add_moment = self._checks.sources.hear, silence.read, self._moments.append
        columns = arrivals.readings, arrivals.sources, arrivals.timings, arrivals.excuses
        for index, reading, source, timing, excuse, values, verdict in zip(
            count(), *columns, arrivals.values, self._verdicts()
        ):
            own, time = source.state.condition, reading.time
            if own is None or timing > SET_BACK:
                add_moment(moment)
                continue
            is_plain = not (timing or excuse or own.leap or own.is_muted or own.is_changing)
            if not is_plain or time >= own.tidy_at or time - own.last_time >= self._wait:
                is_plain = self._attend(index, source, time, timing, excuse)
            if timing is ON_TIME and time > moment.latest:
                moment = silence.read = moment.at(time)
            add_moment(moment)
            if self._offline:
                if own.last_time > -inf and (
                    timing is ON_TIME or self._wakes(source, time, timing)
                ):
                    step = time - own.last_time  # not its time, or a wrong clock could silence all
                    silence.fleet_time = max(silence.fleet_time, source.state.heard + step)
                hear(source, silence.fleet_time)
            elif source.state.heard != now:
                hear(source, now)
            if is_plain:
                if not own.announced or own.findings:
                    self._note_due(own)
                rows.append((index, source, time, own.last_time, values, verdict))
                own.last_time = time
            elif not own.is_muted:
                own.leap = time, values, verdict
        self._check(len(arrivals.readings))
        if not self._offline:
            silence.note_progress(set(arrivals.sources))

    def _verdicts(self) -> list[str | None]:
        classified, size = self._classified, len(self._arrivals.readings)
        if classified is None:
            return [None] * size
        verdicts: list[str | None] = [NO_ROW] * size
        for place, verdict in zip(classified.places, classified.verdicts, strict=False):
            verdicts[place] = verdict
        return verdicts

    def _wakes(self, source: Source, time: float, timing: Timing) -> bool:
        """Whether a leap only ends the source's usual rest, so that the time has really passed."""
        own, signals = source.watched
        if timing is not LEAP or own.is_muted or self._wait < inf:
            return False
        finding, until = self._checks.presence.silence(signals, time - own.last_time)
        return finding is None and until < inf

    def _note_due(self, own: Condition) -> None:
        if not own.announced or "silent" in own.findings:
            self._due.append(len(self._rows))

    def _attend(self, index: int, source: Source, time: float, timing: Timing, excuse: int) -> bool:
        """Do what comes before this reading, and say whether it goes to the checks now."""
        own = source.watched[0]
        leap, own.leap = own.leap, None
        if timing is SET_BACK:
            if time <= own.last_time:  # if only a leap is undone, it goes on from where it was
                self._check(index)
                own.set_backs, own.last_time, own.tidy_at = own.set_backs + 1, time, time
        elif leap and excuse != IN_MUTE:
            self._end_long_gap(index, source, leap[0])
            self._note_due(own)
            self._rows.append((index, source, leap[0], own.last_time, *leap[1:]))
            own.last_time = leap[0]
        if excuse == IN_MUTE:
            self._mute(index, source, own.last_time if timing is LEAP else time)
            return False
        if timing is LEAP:
            if self._offline or time - own.last_time >= self._wait:
                self._check(index)  # it may have fallen silent among the rows so far
            if "silent" not in own.findings:
                own.is_muted = False
                return False
        self._end_long_gap(index, source, time)
        if own.is_changing and excuse != IN_CHANGE:
            self._check(index)
            self._conditions.end_change(source, time)
        if own.first_time == inf:
            own.first_time, own.tidy_at = time, time + self._checks.intake.settings.forget_after
        elif time >= own.tidy_at:
            self._check(index)
            self._forget_signals(source, time)
        self._caused_by(index)
        own.is_muted, own.is_changing = False, excuse == IN_CHANGE
        return True

    def _end_long_gap(self, index: int, source: Source, time: float) -> None:
        """A gap of `silent_after` closes the source's events, before the checks go on."""
        if time - (before := source.watched[0].last_time) >= self._wait and before > -inf:
            self._check(index)
            gap = Finding("silent", before, score=self._wait)
            self._silence.end_gap(source, gap, before, time, self._silence.read)
            self._caused_by(index)

    def _mute(self, index: int, source: Source, time: float) -> None:
        own = source.watched[0]
        if not own.is_muted or own.findings or not own.announced:
            self._check(index)
            own.last_time, own.is_muted, own.is_changing = time, True, False
            if self._offline or self._conditions.mutes.closes(source.name, self._now):
                self._conditions.drop(source, time, "muted")
            if not own.announced and time > -inf:
                self._conditions.announce(source, time)
            self._caused_by(index)
        own.last_time = time

    def _forget_signals(self, source: Source, time: float) -> None:
        gone = set(self._checks.forget_signals(source))
        for slot, finding in list(source.watched[0].findings.items()):
            if finding.names and gone.issuperset(finding.names):
                self._conditions.change(source, {slot: None}, time, "forgotten")

    def _check(self, until: int) -> None:
        """Run the checks on the rows so far, and tell what they found."""
        if self._rows:
            self._check_rows()
            self._rows.clear()
            self._due.clear()
        self._silence.expect(set(self._arrivals.sources[self._checked : until]))
        self._checked = until
        if self._offline and self._moments:
            self._look_for_silence(until)

    def _check_rows(self) -> None:
        """A source's rows go to the checks together, while its records are in the CPU's cache."""
        every: Any = self._rows
        slots = np.array([row[1].signals.slot for row in every])
        order = slots.argsort(kind="stable")
        rows = [every[at] for at in order.tolist()]
        _, sources, times, _, values, verdicts = zip(*rows, strict=True)
        batch = replace(self._checks.intake.batch(slots[order], times, values), verdicts=verdicts)
        found: dict[int, list[Change]] = defaultdict(list)
        for change in self._checks.run(batch):
            found[change.row].append(change)
        trends = self._showing.trends(batch, sources, times)
        full = {*trends.full, *self._full_feature_trends(rows)}
        summaries = self._checks.drift.summaries if self._checks.drift else {}
        described = self._checks.usual.described if self._checks.usual else {}
        due = order.argsort()[self._due].tolist() if self._due else []
        for at in sorted({*found, *due, *full, *summaries, *described}, key=order.item):
            self._tell(row := _Row(*rows[at]), found[at], trends, at, at in full)
            if at in described:
                self._conditions.describe(row.source, described[at], row.time)
                self._caused_by(row.arrival)
            if at in summaries:
                self._conditions.summarise(row.source, summaries[at])
                self._caused_by(row.arrival)

    def _tell(
        self, row: _Row, changes: list[Change], trends: BatchTrends, at: int, is_full: bool
    ) -> None:
        """Make the updates of one row, with the evidence as it stood then."""
        source, time, conditions = row.source, row.time, self._conditions
        own = source.watched[0]
        gaps = (each.finding for each in changes if each.slot == "silent" and self._wait == inf)
        for gap in filter(None, gaps):
            moments = self._moments or [self._silence.read]  # none, if a leap ended the last batch
            moment = moments[min(row.arrival, len(moments) - 1)]
            self._silence.end_gap(source, gap, row.before, time, moment)
            self._caused_by(self._arrival_at(gap.since + gap.score, source, row.arrival))
        first, before = len(conditions.updates), dict(own.findings)
        if (own.set_backs, time) > own.sent[:2]:
            if "silent" in own.findings:
                conditions.change(source, {"silent": None}, time, reading_time=time)
            if not own.announced:
                conditions.announce(source, time)
        for _, slot, finding in changes:
            if slot != "silent" and (finding or slot in own.findings):
                finding = finding and self._as_told(row, slot, finding)
                conditions.change(source, {slot: finding}, time, reading_time=time)
        if is_full and own.findings and first == len(conditions.updates):
            conditions.change(source, {}, time, reading_time=time)  # only to carry the evidence
        if (findings := before | own.findings) and (updates := conditions.updates[first:]):
            trend = trends.at(at, source.watched[1].names)
            reading = self._arrivals.readings[row.arrival]
            evidence = self._showing.evidence(source, reading, row.arrival, findings, trend)
            for update in updates:
                update.evidence = evidence
        self._caused_by(row.arrival)

    def _as_told(self, row: _Row, slot: str, finding: Finding) -> Finding:
        """What begins in an announced change is held. What paged before that goes on as it was."""
        earlier = row.source.watched[0].findings.get(slot)
        has_paged = earlier and earlier.severity != "notice" and not earlier.held
        if (
            self._arrivals.excuses[row.arrival] == IN_CHANGE
            and slot in ACCEPTABLE
            and not has_paged
        ):
            finding = structs.replace(finding, held=ANNOUNCED)
        return structs.replace(finding, since=row.time) if finding.since > row.time else finding

    def _full_feature_trends(self, rows: Sequence[tuple[Any, ...]]) -> list[int]:
        """The rows at which a source in a fault has a whole new trend of the classifier's."""
        classified = self._classified
        if not (classified and classified.trends and classified.trends.full):
            return []
        arrivals = {classified.places[row] for row in classified.trends.full}
        return [at for at, row in enumerate(rows) if row[0] in arrivals]

    def _look_for_silence(self, until: int) -> None:
        silence = self._silence
        for source in silence.overdue(silence.fleet_time):
            last = source.watched[0].last_time
            wait = self._checks.presence.patience(source.watched[1])
            first = self._arrival_at(last + wait, source, len(self._moments) - 1)
            made, moment = len(self._conditions.updates), self._moments[first]
            is_over = silence.read.latest >= moment.pause_end + wait
            if is_over or not moment.explains(last, wait, wait):
                moment = silence.read
            silence.ask(source, silence.fleet_time, silence.read.latest, moment)
            for update in self._conditions.updates[made:][-1:]:
                self._caused_by(self._arrival_at(update.time, source, len(self._moments) - 1))

    def _arrival_at(self, time: float, source: Source, last: int) -> int:
        """The first at which the fleet had reached this time, after the source's own last one."""
        first = min(bisect_left(self._moments, time, key=itemgetter(0)), last)
        sources, timings = self._arrivals.sources, self._arrivals.timings
        later = range(last - 1, first, -1)
        own = (at for at in later if sources[at] is source and timings[at] <= SET_BACK)
        return next(own, first)

    def _caused_by(self, arrival: int) -> None:
        made = len(self._conditions.updates) - self._told
        self.causes += [arrival] * (made - len(self.causes))
