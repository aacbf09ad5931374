"""The loop that plays readings to a model, and lets simulated people act when they are due."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from siameseduo.learning.method import Integers
from siameseduo.messages.outputs import Event
from siameseduo.setup.work_orders import WorkOrder
from siameseduo_replay.judge.predictions import Trace


@dataclass(frozen=True)
class Question:
    """A model's query, and the row of the stream that it is about."""

    id: str
    row: int
    withdrawn: bool = False


@dataclass
class Step:
    """How many readings have been played in all, and what the model said since the last step."""

    position: int
    questions: list[Question] = field(default_factory=list)
    events: list[Event] = field(default_factory=list)


class PlayedModel(Protocol):
    """A model under trial, in this process or on workers. It puts its predictions in `trace`."""

    trace: Trace

    def play(self, start: int, end: int) -> Step:
        """Play the stream's rows from `start`, and stop at `end` or before it."""

    def answer(self, question: Question, label: str | None) -> bool:
        """False if the answer comes so late that the model has let the query go."""

    def review(self, event: str, verdict: str) -> bool:
        """False if the model no longer keeps the event."""

    def teach_range(self, order: WorkOrder, rows: Integers) -> bool:
        """False if the range is too short to give an example."""


class Person(Protocol):
    """Knows some of the truth, and tells a model only what a real person could, and when."""

    def next_due(self, position: int) -> int | None:
        """The position at which the player must stop for them, if there is one."""

    def act(self, step: Step, model: PlayedModel) -> None:
        """Hear what the model said, and tell it whatever is now due."""


def play(
    model: PlayedModel,
    people: Sequence[Person] = (),
    advance: Callable[[int], None] = lambda readings: None,
) -> Trace:
    """Play the whole stream. `advance` is told how many readings each step played."""
    started, trace, position = time.perf_counter(), model.trace, 0
    while position < len(trace.stream):
        stops = (person.next_due(position) for person in people)
        step = model.play(position, min([len(trace.stream), *filter(None, stops)]))
        advance(step.position - position)
        position = step.position
        trace.events += step.events
        for person in people:
            person.act(step, model)
    trace.seconds = time.perf_counter() - started
    return trace
