"""The sources in a learner's file of format 1, where windows, joins and baselines lay apart."""

from collections.abc import Iterator
from math import inf
from typing import Any

import numpy as np

from siameseduo.checks.classifier.baselines import Baseline, SourceBaseline
from siameseduo.checks.classifier.joins import LastValues
from siameseduo.checks.classifier.reader import RecentReadings
from siameseduo.checks.classifier.windows import OpenWindow
from siameseduo.events.lifecycle import OpenEvents
from siameseduo.learning.method import State
from siameseduo.monitor.conditions import Condition, ConditionRules
from siameseduo.monitor.sources import Source, SourceState
from siameseduo.settings.monitoring import MonitoringSettings


def saved_sources(state: State, records: OpenEvents, settings: MonitoringSettings) -> list[Source]:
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
