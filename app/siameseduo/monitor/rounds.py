"""One batch of readings on its way through the checks, and the updates that come of it."""

from bisect import bisect_left
from collections import defaultdict
from dataclasses import replace
from math import inf, nan
from typing import NamedTuple

import numpy as np
from msgspec import structs

from siameseduo.checks.classifier.check import Classified
from siameseduo.checks.classifier.periods import NO_ROW
from siameseduo.checks.findings import Change, Finding
from siameseduo.events.lifecycle import ACCEPTABLE
from siameseduo.events.updates import ANNOUNCED
from siameseduo.learning.method import Integers
from siameseduo.monitor.arrivals import IN_CHANGE, IN_MUTE, Arrivals
from siameseduo.monitor.checks import Checks
from siameseduo.monitor.conditions import Conditions
from siameseduo.monitor.showing import Showing
from siameseduo.monitor.silence import Moment, Silence
from siameseduo.monitor.sources import Source
from siameseduo.monitor.walk import Rows, Walk
from siameseduo.signals.clock import LEAP, SET_BACK, Timing
from siameseduo.signals.trends import BatchTrends


class _Row(NamedTuple):
    arrival: int  # its place among the arrivals
    source: Source
    time: float
    before: float  # the time of its source's previous reading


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
        now: float | None,
    ) -> None:
        """`now` is the worker's clock. Offline there is none."""
        self._checks, self._conditions, self._silence = checks, conditions, silence
        self._arrivals, self._classified = arrivals, classified
        self._now, self._offline = nan if now is None else float(now), now is None
        # By a row's origin: the arrivals', and then those of readings that waited after a leap.
        self._values, self._verdicts = list(arrivals.values), _verdicts(arrivals, classified)
        self._showing = Showing(checks, classified)
        self._wait = checks.intake.settings.silent_after or inf
        self._walk = Walk(arrivals, checks.sources, silence, self._wait, self._now)
        self._checked, self._told = 0, len(conditions.updates)
        self.causes: list[int] = []  # for each update made, the arrival at which it became known

    def run(self) -> None:
        arrivals, walk = self._arrivals, self._walk
        walk.begin()
        while (index := walk.reached) < len(arrivals.readings):
            walk.settle()
            source, time = arrivals.sources[index], arrivals.readings[index].time
            timing, excuse = arrivals.timings[index], arrivals.excuses[index]
            is_taken = wakes = False
            if own := source.state.condition:  # unless it was dropped during this batch
                is_taken = self._attend(index, source, time, timing, excuse)
                wakes = self._offline and self._wakes(source, time, timing)
                if not (is_taken or own.is_muted):
                    own.leap = time, self._values[index], self._verdicts[index]
            walk.go_on(is_taken, wakes)
        walk.settle()
        self._check(len(arrivals.readings))
        if not self._offline:
            self._silence.note_progress(arrivals.sources.distinct)

    def _wakes(self, source: Source, time: float, timing: Timing) -> bool:
        """Whether a leap only ends the source's usual rest, so that the time has really passed."""
        own, signals = source.watched
        if timing is not LEAP or own.is_muted or self._wait < inf or own.last_time == -inf:
            return False
        finding, until = self._checks.presence.silence(signals, time - own.last_time)
        return finding is None and until < inf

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
            self._walk.add_row(len(self._values), leap[0], own.last_time)
            self._values.append(leap[1])
            self._verdicts.append(leap[2])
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
        if len(rows := self._walk.take_rows()):
            self._check_rows(rows)
        self._silence.expect(self._arrivals.sources.take(np.arange(self._checked, until)).distinct)
        self._checked = until
        if self._offline and self._walk.reached:
            self._look_for_silence()

    def _check_rows(self, rows: Rows) -> None:
        """A source's rows go to the checks together, while its records are in the CPU's cache."""
        sources = self._arrivals.sources.take(rows["arrival"])
        own_slots = [each.signals.slot if each.signals else -1 for each in sources.distinct]
        slots = np.array(own_slots)[sources.codes]
        order = slots.argsort(kind="stable")
        order = order[slots[order] >= 0]  # without the sources dropped during this batch
        slots, rows, sources = slots[order], rows[order], sources.take(order)
        origins = rows["origin"].tolist()
        batch = self._checks.intake.batch(slots, rows["time"], [self._values[at] for at in origins])
        batch = replace(batch, verdicts=[self._verdicts[at] for at in origins])
        found: dict[int, list[Change]] = defaultdict(list)
        for change in self._checks.run(batch):
            found[change.row].append(change)
        trends = self._showing.trends(batch, sources)
        full = {*trends.full, *self._full_feature_trends(rows["arrival"])}
        summaries = self._checks.drift.summaries if self._checks.drift else {}
        described = self._checks.usual.described if self._checks.usual else {}
        due = np.flatnonzero(sources.mask(_is_due)).tolist()
        for at in sorted({*found, *due, *full, *summaries, *described}, key=order.item):
            arrival, _, time, before = rows.item(at)
            row = _Row(arrival, sources[at], time, before)
            self._tell(row, found[at], trends, at, at in full)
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
            moment = self._moment_at(row.arrival)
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

    def _full_feature_trends(self, arrivals: Integers) -> list[int]:
        """The rows at which a source in a fault has a whole new trend of the classifier's."""
        classified = self._classified
        if not (classified and classified.trends and classified.trends.full):
            return []
        full = [classified.places[row] for row in classified.trends.full]
        return list(np.flatnonzero(np.isin(arrivals, full)).tolist())

    def _look_for_silence(self) -> None:
        silence, last_arrival = self._silence, self._walk.reached - 1
        for source in silence.overdue(silence.fleet_time):
            last = source.watched[0].last_time
            wait = self._checks.presence.patience(source.watched[1])
            moment = self._moment_at(self._arrival_at(last + wait, source, last_arrival))
            made = len(self._conditions.updates)
            is_over = silence.read.latest >= moment.pause_end + wait
            if is_over or not moment.explains(last, wait, wait):
                moment = silence.read
            silence.ask(source, silence.fleet_time, silence.read.latest, moment)
            for update in self._conditions.updates[made:][-1:]:
                self._caused_by(self._arrival_at(update.time, source, last_arrival))

    def _moment_at(self, arrival: int) -> Moment:
        """Or the latest before it. A leap that ended the last batch has none in this one."""
        moments = self._walk.moments[: arrival + 1]
        return Moment(*moments[-1].tolist()) if len(moments) else self._silence.read

    def _arrival_at(self, time: float, source: Source, last: int) -> int:
        """The first at which the fleet had reached this time, after the source's own last one."""
        first = min(bisect_left(self._walk.moments[:, 0], time), last)
        sources, timings = self._arrivals.sources, self._arrivals.timings
        code = sources.distinct.index(source) if source in sources.distinct else -1
        later = first + 1 + np.flatnonzero(sources.codes[first + 1 : last] == code)
        return next((at for at in later[::-1].tolist() if timings[at] <= SET_BACK), first)

    def _caused_by(self, arrival: int) -> None:
        made = len(self._conditions.updates) - self._told
        self.causes += [arrival] * (made - len(self.causes))


def _verdicts(arrivals: Arrivals, classified: Classified | None) -> list[str | None]:
    """The classifier's, by arrival."""
    if classified is None:
        return [None] * len(arrivals.readings)
    if len(classified.verdicts) == len(arrivals.readings):
        return list(classified.verdicts)
    verdicts: list[str | None] = [NO_ROW] * len(arrivals.readings)
    for place, verdict in zip(classified.places, classified.verdicts, strict=False):
        verdicts[place] = verdict
    return verdicts


def _is_due(source: Source) -> bool:
    """Whether its next reading needs an update, even if no check has news."""
    own = source.watched[0]
    return not own.announced or "silent" in own.findings
