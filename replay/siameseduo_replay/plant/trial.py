"""A history played in time order, with each work order and answer given only when it is due."""

import time
from collections import deque
from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Literal, Protocol

from siameseduo.learning.method import Integers
from siameseduo.messages.outputs import Event
from siameseduo.settings.model import ModelSettings
from siameseduo.setup.history import UNCOVERED, History
from siameseduo.setup.work_orders import WorkOrder
from siameseduo_replay.data.stream import Stream
from siameseduo_replay.delay import Delay
from siameseduo_replay.trace import Trace

Timing = Literal["range", "source", "never"]


@dataclass(frozen=True)
class Trial:
    name: str
    history: History
    delay: Delay = field(default_factory=Delay)
    ranges_after: Timing = "range"  # what must have ended before the delay begins
    held_out: Collection[str] = ()  # sources of which no label is ever given

    def stream(self) -> Stream:
        history = self.history
        labels = [*(order.label for order in history.orders), None]
        return Stream(
            self.name,
            history.names,
            history.features,
            [labels[holder] for holder in history.holders.tolist()],
            sources=history.sources,
            times=history.times,
            named=history.named,
        )

    def ranges_due(self, settings: ModelSettings) -> list[tuple[int, WorkOrder, Integers]]:
        """Each range, less what shorter ones hold: when it is due, and its readings."""
        history, ranges = self.history, []
        settled = {source: history.settled_at(source, settings) for source in history.rows}
        for rows in history.runs(history.holders) if self.ranges_after != "never" else ():
            holder = history.holders[rows[0]]
            if holder == UNCOVERED or (order := history.orders[holder]).source in self.held_out:
                continue
            last = (rows if self.ranges_after == "range" else history.rows[order.source])[-1]
            due = max(self.delay.due(history.times, int(last) + 1), settled[order.source])
            start, end = history.times[rows[[0, -1]]].tolist()
            ranges.append((due, replace(order, start=start, end=end), rows))
        return sorted(ranges, key=lambda given: given[0])


class Plant(Protocol):
    """A model under trial. Readings are known by their rows in the history."""

    def send(self, start: int, end: int, trace: Trace) -> tuple[int, list[tuple[int, bool]]]:
        """Gives how far it got, then each row asked about and whether that was withdrawn."""

    def answer(self, row: int, label: str | None) -> bool:
        """False if it comes so late that the model has let the query go."""

    def teach(self, order: WorkOrder, rows: Integers) -> bool:
        """False if the range is too short to give an example."""

    def events(self) -> list[Event]: ...


@dataclass
class Run:
    trace: Trace  # its `queried` leaves out the queries that better ones displaced
    events: list[Event] = field(default_factory=list)
    ranges_given: int = 0


def play(
    trial: Trial,
    plant: Plant,
    settings: ModelSettings,
    advance: Callable[[int], None] = lambda readings: None,
) -> Run:
    started, history = time.perf_counter(), trial.history
    run, ranges = Run(Trace(trial.stream())), deque(trial.ranges_due(settings))
    answers: dict[int, int] = {}  # when each row's is due, soonest first
    position, displaced = 0, set[int]()
    while position < len(history):
        due = [
            len(history),
            *islice(answers.values(), 1),
            *(given[0] for given in islice(ranges, 1)),
        ]
        reached, queries = plant.send(position, min(due), run.trace)
        advance(reached - position)
        position = reached
        for row, withdrawn in queries:
            if withdrawn:
                answers.pop(row, None)
                displaced.add(row)
            else:
                run.trace.queried.append(row)
                if history.sources[row] not in trial.held_out:
                    answers[row] = trial.delay.due(history.times, position)
        while ranges and ranges[0][0] <= position < len(history):
            run.ranges_given += plant.teach(*ranges.popleft()[1:])
        while answers and answers[row := next(iter(answers))] <= position:
            del answers[row]
            if plant.answer(row, label := run.trace.stream.labels[row]) and label is not None:
                run.trace.labelled_at.append(position)
    run.trace.queried = [row for row in run.trace.queried if row not in displaced]
    run.events, run.trace.seconds = plant.events(), time.perf_counter() - started
    return run
