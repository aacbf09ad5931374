"""The monitor: from one model's readings to predictions, and to updates on its sources."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from math import inf

import numpy as np
from msgspec import structs

from siameseduo.checks.classifier.baselines import BaselineOffer
from siameseduo.checks.classifier.check import Classified
from siameseduo.checks.classifier.reader import Rows
from siameseduo.events.updates import SOURCE, SourceUpdate
from siameseduo.messages.records import Reading
from siameseduo.monitor.arrivals import (
    IN_MUTE,
    Arrivals,
    by_source,
    excuses_of,
    places_among,
    timings_of,
    with_values,
)
from siameseduo.monitor.checks import Checks
from siameseduo.monitor.conditions import Conditions
from siameseduo.monitor.pages import HISTORY, Page, ReadUntil, Roster
from siameseduo.monitor.rounds import Round
from siameseduo.monitor.silence import Moment, Silence
from siameseduo.monitor.sources import Source, SourceState
from siameseduo.settings.model import ModelSettings
from siameseduo.signals.clock import SET_BACK, SourceClock
from siameseduo.signals.preparation import Refused
from siameseduo.signals.schema import ABSENT, Schema
from siameseduo.storage.parts import StoredPart


class Monitor:
    """Watches one model's sources on one worker. It has no I/O and no clock of its own.

    >>> monitor = Monitor(ModelSettings(rules=[{"signals": ["temp"], "above": 90}]), {}.get)
    >>> _ = monitor.observe([Reading("r1", "pumps", "pump-1", 0, {"temp": 95})], 0, [])
    >>> monitor.take_updates()[0][-1].changes["limit"].signals[0].text()
    'temp is 95, above its limit of 90'
    """

    def __init__(self, settings: ModelSettings, stored: StoredPart, offline: bool = False) -> None:
        self.settings = self._given = settings
        self.counts: Counter[str] = Counter()  # of what was left out or forgotten
        self.checks = Checks(settings, stored, self.counts, offline)
        self.sources, self.classifier = self.checks.sources, self.checks.classifier
        self.reader = self.classifier.reader
        self.reader.counts, self.reader.is_beside_checks = self.counts, True
        self._conditions = Conditions(self.checks, stored)
        self.silence = Silence(settings, self.checks, self._conditions, offline)
        self.find_elsewhere: Callable[[str], Source | None] = lambda name: None
        self.caused_by: dict[int, Reading] = {}  # offline: by the update's index
        self._stored, self._offline = stored, offline

    def observe(
        self, readings: Sequence[Reading], now: float, refused: Refused
    ) -> tuple[Arrivals, Classified | None]:
        """Take a batch. Readings that cannot be used are added to `refused`.

        1. Make the classifier's fields of the readings, unless it is idle.
        2. Find each reading's source, read its signals, and judge its time.
        3. Predict its class.
        4. Run the checks, and make updates of what they find.
        5. Forget the sources that have gone.
        """
        readings, parsed = self._parse(readings, refused)  # 1
        arrivals = self._admit(readings, parsed, now, refused)  # 2
        classified = self._classify(arrivals, parsed) if parsed and parsed.readings else None  # 3
        self._check(arrivals, classified, now)  # 4
        for source in arrivals.sources.distinct:
            self.sources.weigh(source)
        self.forget(self.silence.fleet_time if self._offline else -inf, now)  # 5
        return arrivals, classified

    @property
    def needs_order(self) -> bool:
        """Whether any source's state depends on the order of its readings."""
        return self.settings.is_stateful or bool(self.checks.table.sources)

    @property
    def has_updates(self) -> bool:
        return bool(self._conditions.updates or self.classifier.offers)

    def take_updates(self) -> tuple[list[SourceUpdate], list[BaselineOffer]]:
        updates = self._conditions.updates, self.classifier.offers
        self._conditions.updates, self.classifier.offers = [], []
        return updates

    def take_schema(self, schema: Schema | None) -> None:
        """Read the classifier's features by this schema, with the settings that it fixes."""
        before, self.reader.schema = self.reader.schema, schema
        is_same = (
            schema and before and (before.names, before.window) == (schema.names, schema.window)
        )
        for source in self.sources if before and not is_same else ():
            source.state.drop_features()
            source.baselines = None
            self.sources.weigh(source)
        self.settings = schema.applied_to(self._given) if schema else self._given
        self.classifier.settings = self.checks.intake.settings = self.settings

    def source_of(self, reading: Reading, now: float) -> Source:
        if (source := self.sources.get(name := reading.source)) is None:
            source = self.find_elsewhere(name) or Source(name, SourceState(0))
            source.partition, source.state.heard = "", self._clock(now)
            self.sources.add(source)
            self._excuse_gap(source)
        if not source.is_placed and (record := reading.record):
            source.place(f"{record.topic}:{record.partition}")
        return source

    def look_for_silence(self, now: float, listening_since: float) -> None:
        """No reading from before `now` may wait: a worker's own delay is no source's silence."""
        self.silence.look(now, listening_since)
        self.forget(now, now)

    def forget(self, clock: float, now: float) -> None:
        after = self.settings.forget_after
        while surplus := self.sources.surplus(clock - after):
            source, for_room = surplus
            self.counts["forgotten_at_limit" if for_room else "forgotten"] += 1
            if source.state.condition:
                self._conditions.follow_record(source, now)
                self._conditions.forget(source, 0 if for_room else after, "forgotten")
            self.sources.remove(source)

    def take_over(self, sources: Iterable[Source], now: float) -> None:
        """From checkpoints, or with only a name, from the learning half's record."""
        for source in sorted(sources, key=lambda source: source.state.heard):
            self.sources.add(source)
            source.changed = source.page is None
            self._excuse_gap(source)
            if source.state.condition or self._stored(SOURCE + source.name):
                self._resume(source, now)
            self.silence.heard = Moment(source.state.heard)
            if own := source.state.condition:
                source.progress_mark = own.last_time, 0.0
                self.silence.read = max(self.silence.read, Moment(own.last_time))
        self.silence.expect(self.sources)

    def page_of(self, sources: Iterable[Source], read_until: ReadUntil) -> Page:
        """These sources' states, as they are stored."""
        states = []
        for source in (sources := list(sources)):
            learned = source.signals and self.checks.table.save(source.signals)
            states.append(structs.replace(source.state, learned=learned or source.state.learned))
        return Page.of(sources, states, read_until, self._warming(sources))

    def roster_of(self, sources: Sequence[Source]) -> Roster:
        return Roster(
            [source.name for source in sources],
            [source.latest_time for source in sources],
            sum(len(source.signals.layout.places) for source in sources if source.signals),
            self._warming(sources),
            sorted(set().union(*map(self.checks.matched, sources))),
        )

    def time_of(self, reading: Reading, earlier: float | None) -> float:
        """The stream's time after this reading. A stray or a leap does not move it."""
        source = self.sources.get(reading.source)
        if earlier is None or not (source and (clock := source.state.clock)):
            return reading.time
        return earlier if clock.lone or clock.time != reading.time else reading.time

    def _warming(self, sources: Iterable[Source]) -> dict[str, float]:
        untils = ((source.name, self.checks.warm_until(source)) for source in sources)
        return {name: until for name, until in untils if until is not None}

    def _excuse_gap(self, source: Source) -> None:
        """Readings that were scored elsewhere leave a gap here, which was no silence."""
        if source.state.condition and (until := source.scored_until or -inf) > source.latest_time:
            self.sources.watch(source).last_time = until
            self.checks.presence.excuse_gap(source.watched[1])

    def _parse(
        self, readings: Sequence[Reading], refused: Refused
    ) -> tuple[Sequence[Reading], Rows | None]:
        """A reading with none of the classifier's fields is still for the other checks."""
        is_checked = self.settings.checks_signals
        if self.classifier.is_idle and all(map(is_checked, {each.source for each in readings})):
            return self.reader.fix_schema(readings, refused), None
        parsed = self.reader.parse(readings)
        if len(parsed.readings) == len(readings):
            return readings, parsed
        faults = [
            p for p in parsed.refused if not (is_checked(p[0].source) and p[1].startswith(ABSENT))
        ]
        refused += faults
        rows, bad = set(map(id, parsed.readings)), {id(reading) for reading, _ in faults}
        kept = [r for r in readings if id(r) in rows or (is_checked(r.source) and id(r) not in bad)]
        return kept, Rows(parsed.readings, parsed.matrix, [])

    def _admit(
        self, readings: Sequence[Reading], parsed: Rows | None, now: float, refused: Refused
    ) -> Arrivals:
        sources = by_source(readings, lambda first: self._prepare(first, now))
        times = np.fromiter([reading.time for reading in readings], float, len(readings))
        arrivals = Arrivals(readings, sources, times)
        if any(source.state.clock for source in sources.distinct):
            arrivals = with_values(arrivals, self.checks.intake, parsed, refused)
            arrivals.timings = timings_of(arrivals, parsed, now, self.settings.join, self.counts)
            mutes = self._conditions.mutes
            arrivals.excuses = excuses_of(arrivals, mutes, None if self._offline else now)
        return arrivals

    def _prepare(self, first: Reading, now: float) -> Source:
        """The source of a batch's readings, up to date with what the learning half has stored."""
        source = self.source_of(first, now)
        if not self.settings.watches(source.name):
            self.sources.hear(source, self._clock(now))
            if self.settings.is_stateful:
                source.state.clock = source.state.clock or SourceClock()
            return source
        own, clock = self._conditions.follow_record(source, now), source.state.clock
        assert clock is not None
        # With no checkpoint its time is the record's, unless its readings are being read again.
        is_new = first.record is None or first.record.timestamp / 1000 > source.answered_at
        if clock.time == -inf < own.last_time and is_new:
            clock.time, clock.lone = own.last_time, self._offline
        if (offered := self._stored(HISTORY + source.name)) is not source.history:
            source.history, has_signals = offered, bool(source.watched[1].layout.places)
            if offered and (self.checks.warm_until(source) is not None or not has_signals):
                history = HISTORY.read(offered)
                if history.warm_until is None or not has_signals:
                    self.checks.start_from(source, history.learned)
                    self._conditions.drop(source, first.time, "forgotten", but="silent")
        return source

    def _classify(self, arrivals: Arrivals, parsed: Rows) -> Classified:
        excuses = bytes(arrivals.excuses or len(arrivals.readings))
        muted, sources = np.frombuffer(excuses, np.uint8) == IN_MUTE, arrivals.sources
        if len(parsed.readings) == len(arrivals.readings):
            return self.classifier.predict(parsed, sources, arrivals.timings, muted)
        places = places_among(parsed.readings, arrivals.readings)
        self.counts["unclassified"] += len(arrivals.readings) - len(places)
        rows, timings = np.array(places, np.int64), [arrivals.timings[p] for p in places]
        classified = self.classifier.predict(parsed, sources.take(rows), timings, muted[rows])
        classified.places = [places[row] for row in classified.places]
        return classified

    def _check(self, arrivals: Arrivals, classified: Classified | None, now: float) -> None:
        if not (arrivals.timings and any(each.signals for each in arrivals.sources.distinct)):
            return
        updates, first = self._conditions.updates, len(self._conditions.updates)
        about = self.checks, self._conditions, self.silence
        (turn := Round(*about, arrivals, classified, None if self._offline else now)).run()
        self.checks.intake.drop_free_text()
        if now > self.silence.heard.latest and min(arrivals.timings) <= SET_BACK:
            self.silence.heard = self.silence.heard.at(now)
        if self._offline:  # as they would have come, one reading at a time
            caused = sorted(
                zip(turn.causes, updates[first:], strict=True), key=lambda pair: pair[0]
            )
            updates[first:] = [update for _, update in caused]
            self.caused_by |= {first + at: arrivals.readings[c] for at, (c, _) in enumerate(caused)}

    def _resume(self, source: Source, now: float) -> None:
        """Go on watching a source, as far as the settings still ask for that."""
        own = self._conditions.follow_record(source, now)
        if not self.settings.watches(source.name):
            self._conditions.forget(source, 0, "turned off")
            self.sources.unwatch(source)
            return
        if off := [slot for slot in own.findings if not self.checks.is_on(slot)]:
            self._conditions.change(source, dict.fromkeys(off), own.last_time, "turned off")
        self.checks.intake.add_derived(source.watched[1])
        changed = source.changed
        self.sources.weigh(source)
        source.changed = changed

    def _clock(self, now: float) -> float:
        return self.silence.fleet_time if self._offline else now
