"""Takes over what format 1 kept of sources: ticks in the journal, and a learner's saved state."""

from collections.abc import Iterator
from math import inf
from typing import Any, NamedTuple

import numpy as np

from siameseduo.features.baselines import Baseline, SourceBaseline
from siameseduo.features.joins import LastValues
from siameseduo.features.reader import RecentReadings
from siameseduo.features.windows import OpenWindow
from siameseduo.learning.method import State
from siameseduo.messages.outputs import Event
from siameseduo.monitoring.conditions import Condition, ConditionRules
from siameseduo.monitoring.events import OpenEvents
from siameseduo.monitoring.sources import Source, SourceState
from siameseduo.monitoring.updates import SILENT, SourceRecord
from siameseduo.settings.monitoring import MonitoringSettings


class Tick(NamedTuple):
    """A prediction, sent at each change and now and then, for the learning half to judge."""

    id: str
    source: str
    time: float
    origin: tuple[str, int, int] | None  # partition, offset and record timestamp
    before: float | None  # the time of the source's previous row
    label: str | None
    novel: bool
    still: list[str] | None  # features that have not moved for `frozen_after`
    baseline: tuple[float | None, State] | None


def apply_tick(
    events: OpenEvents, settings: MonitoringSettings, tick: Tick, said: str | None
) -> list[Event]:
    record = events.record(tick.source) or SourceRecord(tick.time)
    if record.position or tick.time < record.time:
        return []
    rules, source = ConditionRules(settings), Condition()
    rules.adopt(source, record)
    source.spoke = record.time = tick.time
    rules.judge(tick.source, source, said, tick.before)
    if tick.still is not None:
        constant = tick.still if record.constant is None else record.constant
        record.constant = [name for name in constant if name in tick.still]
        rules.freeze(tick.source, source, [name for name in tick.still if name not in constant])
    made = events.close(record, [SILENT], tick.time, "recovered")
    made += [event for update in rules.updates for event in events.change(record, update)]
    record.spell = source.period
    events.store(tick.source, record)
    return made


def saved_sources(state: State, records: OpenEvents, settings: MonitoringSettings) -> list[Source]:
    """From a learner's file, where windows, joins, baselines and ticks each had their own."""
    states: dict[str, SourceState] = {}

    def own(name: str, time: float = -inf) -> tuple[SourceState, RecentReadings]:
        found = states.setdefault(name, SourceState(0, recent=RecentReadings()))
        assert found.recent is not None
        found.recent.clock.time = max(found.recent.clock.time, time)
        return found, found.recent

    held = state["reader"]["held"]
    for name, values, latest, due in _held(held.get("joins")):
        own(name, latest)[1].joined = LastValues(values, due)
    for name, values, latest, due in _held(held.get("windows")):
        own(name, latest)[1].window = OpenWindow(values, latest, due)
    for name, saved in (state["leveller"] or {}).items():
        packed, rows = Baseline(**saved["baseline"]).packed(), np.array(saved["rows"]).tobytes()
        count = 0 if saved["settled"] else saved["count"]
        own(name)[0].baseline = SourceBaseline(
            saved["reset"], packed, saved["settled"], False, count, rows
        )
    for name, (first, _, time, _, values, moved) in (state["ticker"] or {}).items():
        condition = own(name, time)[0].condition = Condition()
        if record := records.record(name):
            ConditionRules(settings).adopt(condition, record)
        if values is not None:
            moved = np.where(moved > first, moved, inf)
            condition.movement.since = first
            condition.movement.held = bytearray(np.concatenate([values, moved]).tobytes())
    return [Source(name, state) for name, state in states.items()]


def _held(state: State | None) -> Iterator[tuple[str, bytearray, Any, Any]]:
    start = 0
    for name, size, latest, due, _ in state["sources"] if state else ():
        assert state is not None
        yield name, bytearray(state["values"][start : start + size]), latest, due
        start += size
