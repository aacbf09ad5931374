"""What is found out about a batch's readings before any check sees them, column by column."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import count
from math import inf
from operator import attrgetter

import numpy as np

from siameseduo.checks.classifier.reader import Rows
from siameseduo.errors import InputError
from siameseduo.events.mutes import Mutes
from siameseduo.learning.method import Floats
from siameseduo.messages.records import Reading
from siameseduo.monitor.sources import Source
from siameseduo.names import matches
from siameseduo.signals.clock import (
    LATE,
    ON_TIME,
    READ_AGAIN,
    SET_BACK,
    SourceClock,
    Timing,
    admit_in_step,
)
from siameseduo.signals.coded import Coded
from siameseduo.signals.intake import Intake, Values
from siameseduo.signals.preparation import Refused

IN_MUTE, IN_CHANGE = 1, 2
_LATEST = 86_400.0  # seconds; an older reading is history, and no late one


@dataclass
class Arrivals:
    """A batch's usable readings, and what is known of each before any check has seen it."""

    readings: Sequence[Reading]
    sources: Coded[Source]
    times: Floats
    values: Sequence[Values] = ()
    timings: Sequence[Timing] = ()  # empty if their order does not matter
    excuses: Sequence[int] = ()  # IN_MUTE, IN_CHANGE or 0


def by_source(readings: Sequence[Reading], find: Callable[[Reading], Source]) -> Coded[Source]:
    """Each reading's source. `find` is given the first reading of each."""
    names = Coded.of([reading.source for reading in readings])
    return Coded([find(readings[row]) for row in names.firsts().tolist()], names.codes)


def with_values(
    arrivals: Arrivals, intake: Intake, parsed: Rows | None, refused: Refused
) -> Arrivals:
    """Read their signals, and refuse those that neither the checks nor the classifier can use."""
    readings, is_checked = arrivals.readings, intake.settings.checks_signals
    signals = arrivals.sources.map(lambda each: each.signals if is_checked(each.name) else None)
    values, others = intake.read_packed([each.features for each in readings], signals)
    causes: dict[int, str] = {}
    for row, own in zip(others, signals.take(np.array(others, np.int64)), strict=True):
        assert own is not None
        try:
            values[row] = intake.read(readings[row].features, own, readings[row].time)
        except InputError as error:
            causes[row] = str(error)
    classified = set(map(id, parsed.readings)) if causes and parsed else ()
    if not (bad := [row for row in causes if id(readings[row]) not in classified]):
        return replace(arrivals, values=values)
    refused += [(readings[row], causes[row]) for row in bad]
    kept = np.delete(np.arange(len(readings)), bad)
    rows = kept.tolist()
    readings, values = [readings[row] for row in rows], [values[row] for row in rows]
    return Arrivals(readings, arrivals.sources.take(kept), arrivals.times[kept], values)


def timings_of(
    arrivals: Arrivals, parsed: Rows | None, now: float, join: float | None, counts: Counter[str]
) -> list[Timing]:
    """Judge each reading's time by its source's clock, which knows a repeat by its values."""
    readings, sources = arrivals.readings, arrivals.sources
    packed, timings = [each[1] for each in arrivals.values], [ON_TIME] * len(readings)
    if parsed and parsed.readings and not all(packed):
        rows, width = parsed.matrix.tobytes(), parsed.matrix[0].nbytes
        for start, place in zip(count(0, width), places_among(parsed.readings, readings)):
            packed[place] = packed[place] or rows[start : start + width]
    records = [reading.record for reading in readings]
    stamps = np.fromiter([each.timestamp if each else inf for each in records], float)
    came, judged = np.minimum(stamps / 1000, now), sources.mask(attrgetter("state.clock"))
    for row in np.flatnonzero(judged & sources.mask(attrgetter("read_until"))).tolist():
        if (record := records[row]) and sources[row].has_read(record, now):
            timings[row], judged[row] = READ_AGAIN, False
    clocks = sources.map(lambda source: source.state.clock or SourceClock())
    for row in admit_in_step(clocks, judged, arrivals.times, packed, came):
        clock, time = clocks[row], readings[row].time
        timing = clock.admit(time, packed[row], came.item(row), records[row] is not None)
        timings[row] = timing
        # A join takes a value that is only a little late.
        if timing >= SET_BACK and (timing is not LATE or clock.time - time > (join or 0)):
            counts[timing.name.lower()] += 1
    return timings


def excuses_of(arrivals: Arrivals, mutes: Mutes, now: float | None) -> list[int]:
    """A mute goes by a reading's time. By a worker's clock, `now`, it also covers a late one."""
    times, sources = arrivals.times, arrivals.sources
    if not (len(times) and mutes.all):
        return [0] * len(times)
    excuses = np.zeros(len(times), np.uint8)
    near = {*mutes.during(times.min(), times.max()).all}
    present = {*mutes.during(now, now).all} if now is not None else set()
    for mute in sorted(near | present, key=lambda each: not each.is_change):
        is_within = (mute.start <= times) & (times < mute.end)
        if now is not None and mute in present and not mute.is_change:
            is_within |= now - times < _LATEST
        is_named = np.array([matches(source.name, mute.pattern) for source in sources.distinct])
        excuses[is_within & is_named[sources.codes]] = IN_CHANGE if mute.is_change else IN_MUTE
    return list(excuses.tolist())


def places_among(some: Sequence[Reading], among: Sequence[Reading]) -> Sequence[int]:
    if len(some) == len(among):
        return range(len(some))
    places = {id(reading): place for place, reading in enumerate(among)}
    return [places[id(reading)] for reading in some]
