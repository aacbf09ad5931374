"""Events against work orders: faults caught, false alarms and time to detection."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from statistics import median

import numpy as np

from siameseduo.messages.outputs import Event
from siameseduo.setup.history import History
from siameseduo.setup.work_orders import WorkOrder
from siameseduo_replay.incidents.judge import COUNTED_TYPES
from siameseduo_replay.trace import Summary

_OUTAGE = 10  # a gap of more than so many usual steps between readings is not watched time

TITLES = {
    "sources": "sources",
    "faults": "faults",
    "faults_caught": "faults caught",
    "faults_named": "caught with the right class",
    "false_alarms": "false alarms",
    "healthy_hours": "healthy source-hours",
    "false_alarms_per_hour": "false alarms a healthy source-hour",
    "detection_seconds": "median seconds to detection",
    "questions": "questions asked",
}


@dataclass(frozen=True)
class Fault:
    order: WorkOrder
    caught_by: Event | None  # the first to open during it
    label: str | None  # of the first that has one

    @property
    def named(self) -> bool:
        return (self.label or "").casefold() == self.order.label.casefold()

    @property
    def seconds(self) -> float | None:
        return self.caught_by.timestamp - self.order.start if self.caught_by else None


class EventScores:
    """An anomaly, fault or novelty event catches a fault that it opens in, or is a false alarm.

    Time that no fault's range covers is healthy.

    >>> from siameseduo.tables import Table
    >>> table = Table(["x"], np.ones((61, 1)), sources=["p1"] * 61, times=60.0 * np.arange(61))
    >>> history = History(table, [WorkOrder("4711", "p1", 600, 2340, "leak")])
    >>> found = EventScores(history, lambda label: label == "leak", events=[]).summary()
    >>> found["faults"], found["faults_caught"], found["healthy_hours"]
    (1, 0, 0.5)
    """

    def __init__(
        self,
        history: History,
        is_fault: Callable[[str], bool],
        events: Iterable[Event],
        asked: Sequence[int] = (),
    ) -> None:
        self._history, self._asked = history, asked
        self._faulty = history.faulty(is_fault)
        self.false_alarms: list[Event] = []
        first: dict[int, Event] = {}
        labels: dict[int, str | None] = {}
        for event in sorted(events, key=lambda event: event.timestamp):
            if event.kind == "opened" and event.type in COUNTED_TYPES:
                rows = history.rows[event.source]
                row = rows[history.times[rows].searchsorted(event.timestamp + 1e-5) - 1]
                if self._faulty[row]:
                    first.setdefault(index := int(history.holders[row]), event)
                    labels[index] = labels.get(index) or event.label
                else:
                    self.false_alarms.append(event)
        held = np.unique(history.holders[self._faulty]).tolist()
        self.faults = [Fault(history.orders[at], first.get(at), labels.get(at)) for at in held]
        self.faults.sort(key=lambda fault: fault.order.start)

    def summary(self, sources: Collection[str] | None = None) -> Summary:
        """Of some sources, or of all."""
        own = set(self._history.rows if sources is None else sources)
        faults = [fault for fault in self.faults if fault.order.source in own]
        waits = [fault.seconds for fault in faults if fault.seconds is not None]
        false_alarms = sum(event.source in own for event in self.false_alarms)
        hours = sum(map(self._healthy_seconds, sorted(own))) / 3600
        return {
            "sources": len(own),
            "faults": len(faults),
            "faults_caught": len(waits),
            "faults_named": sum(fault.named for fault in faults),
            "false_alarms": false_alarms,
            "healthy_hours": hours,
            "false_alarms_per_hour": false_alarms / hours if hours else None,
            "detection_seconds": median(waits) if waits else None,
            "questions": sum(self._history.sources[row] in own for row in self._asked),
        }

    def _healthy_seconds(self, source: str) -> float:
        rows = self._history.rows[source]
        steps = np.diff(self._history.times[rows])
        if not steps.any():
            return 0.0
        watched = np.minimum(steps, _OUTAGE * np.median(steps[steps > 0]))
        return float(watched[~self._faulty[rows[:-1]]].sum())
