"""The simulated people who answer a model's queries, give work orders and review events."""

import re
from collections import Counter, deque
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np

from siameseduo.durations import parse_duration
from siameseduo.errors import InputError
from siameseduo.learning.method import Floats, Integers
from siameseduo.messages.outputs import Event
from siameseduo.settings.model import ModelSettings
from siameseduo.setup.history import UNCOVERED, History
from siameseduo.setup.work_orders import WorkOrder
from siameseduo.times import DAY
from siameseduo_replay.datasets.incidents import Trial
from siameseduo_replay.datasets.stream import Stream
from siameseduo_replay.judge.events import USUAL_RULES, Rules
from siameseduo_replay.player.playing import PlayedModel, Question, Step

RangesAfter = Literal["range", "source", "never"]  # what must have ended before a range is given


@dataclass(frozen=True)
class Delay:
    """How late an answer comes: after so many readings, or so much of the stream's own time."""

    readings: int = 0
    seconds: float = 0.0

    @classmethod
    def parse(cls, text: str) -> Self:
        """
        >>> Delay.parse("200"), Delay.parse("1h30m")
        (Delay(readings=200, seconds=0.0), Delay(readings=0, seconds=5400.0))
        """
        if re.fullmatch(r"\d{1,15}", plain := text.strip().lower()):
            return cls(readings=int(plain))
        try:
            return cls(seconds=parse_duration(plain))
        except InputError as error:
            raise InputError(f"--label-delay {error}, nor a number of readings") from None

    def due(self, clock: Floats, position: int) -> int:
        """How many readings will have passed, if the delay starts when `position` have."""
        if not self.seconds:
            return position + self.readings
        return max(position, int(clock.searchsorted(clock[position - 1] + self.seconds)))


AT_ONCE, AN_HOUR = Delay(), Delay(seconds=3600)


class Oracle:
    """Answers each query with the reading's true class, `delay` after it is asked.

    A share `noise` of the answers is wrong. Which those are depends on the seed alone, so methods
    meet the same mistakes. Sources that are `held_out` get no answer. With `drops_withdrawn`, a
    query that a better one displaces is neither answered nor counted.
    """

    def __init__(
        self,
        stream: Stream,
        delay: Delay = AT_ONCE,
        noise: float = 0.0,
        seed: int = 0,
        held_out: Collection[str] = (),
        drops_withdrawn: bool = False,
    ) -> None:
        self.labels = list(stream.labels)  # None is "cannot tell"
        self._sources, self._held_out = stream.sources, held_out
        self._delay, self._clock = delay, _clock(stream) if delay.seconds else np.empty(0)
        self._drops_withdrawn = drops_withdrawn
        self._waiting: deque[tuple[int, Question]] = deque()  # each with the position it is due at
        rng, classes = np.random.default_rng([seed, 1]), stream.classes
        for row in np.flatnonzero(rng.random(len(stream)) < noise):
            others = [name for name in classes if name != stream.labels[row]]
            if others and stream.labels[row] is not None:
                self.labels[row] = others[rng.integers(len(others))]

    def next_due(self, position: int) -> int | None:
        return self._waiting[0][0] if self._waiting else None

    def act(self, step: Step, model: PlayedModel) -> None:
        trace = model.trace
        for question in step.questions:
            if not question.withdrawn:
                trace.queried.append(question.row)
                if not (self._sources and self._sources[question.row] in self._held_out):
                    self._waiting.append((self._delay.due(self._clock, step.position), question))
            elif self._drops_withdrawn:
                trace.queried = [row for row in trace.queried if row != question.row]
                self._waiting = deque(each for each in self._waiting if each[1].id != question.id)
        while self._waiting and self._waiting[0][0] <= step.position:
            _, question = self._waiting.popleft()
            if model.answer(question, label := self.labels[question.row]) and label is not None:
                trace.labelled_at.append(step.position)


class Planner:
    """Gives each of a history's work orders as a range label, `delay` after it has ended.

    Where orders overlap, each is given less what shorter ones hold. None is given before its
    source's baseline is set, and none of a source that is `held_out`.
    """

    def __init__(
        self,
        history: History,
        settings: ModelSettings,
        delay: Delay = AT_ONCE,
        after: RangesAfter = "range",
        held_out: Collection[str] = (),
    ) -> None:
        ranges: list[tuple[int, WorkOrder, Integers]] = []
        settled = {source: history.settled_at(source, settings) for source in history.rows}
        for rows in history.runs(history.holders) if after != "never" else ():
            holder = history.holders[rows[0]]
            if holder == UNCOVERED or (order := history.orders[holder]).source in held_out:
                continue
            last = (rows if after == "range" else history.rows[order.source])[-1]
            due = max(delay.due(history.times, int(last) + 1), settled[order.source])
            start, end = history.times[rows[[0, -1]]].tolist()
            ranges.append((due, replace(order, start=start, end=end), rows))
        # The position at which each is due, and its readings.
        self.ranges = deque(sorted(ranges, key=lambda given: given[0]))

    def next_due(self, position: int) -> int | None:
        return self.ranges[0][0] if self.ranges else None

    def act(self, step: Step, model: PlayedModel) -> None:
        while self.ranges and self.ranges[0][0] <= step.position < len(model.trace.stream):
            _, order, rows = self.ranges.popleft()
            model.trace.ranges_given += model.teach_range(order, rows)


class Reviewer:
    """Says of each event, and of each notice that is asked about, whether it was an incident.

    Each answer comes `delay` later, and only in the trial's scored time. The whole fleet gets
    `per_day` of them in a UTC day, first come first served. A share `noise` of them is wrong.
    """

    def __init__(
        self,
        trial: Trial,
        per_day: int = 10,
        delay: Delay = AN_HOUR,
        noise: float = 0.0,
        seed: int = 0,
        rules: Rules = USUAL_RULES,
    ) -> None:
        self._trial, self._per_day, self._delay, self._rules = trial, per_day, delay, rules
        self._noise, self._random = noise, np.random.default_rng([seed, 2])
        self._times = trial.history.times
        # The position at which each is due, and whether it was real.
        self._waiting: deque[tuple[int, Event | Question, bool]] = deque()
        self._given: Counter[float] = Counter()  # by day

    def next_due(self, position: int) -> int | None:
        """No later than the review of an event that the very next reading might raise."""
        soonest = self._delay.due(self._times, position + 1)
        return min(soonest, self._waiting[0][0]) if self._waiting else soonest

    def act(self, step: Step, model: PlayedModel) -> None:
        for event in step.events:
            if event.kind == "opened" and event.type in self._rules.counted:
                raised_at = int(self._times.searchsorted(event.timestamp + 1e-5, "right"))
                self._hear(event, event.source, event.timestamp, min(raised_at, step.position))
        for question in step.questions:
            if question.withdrawn:
                self._waiting = deque(each for each in self._waiting if each[1].id != question.id)
            else:
                source = self._trial.history.sources[question.row]
                self._hear(question, source, self._times[question.row], step.position)
        while self._waiting and self._waiting[0][0] <= step.position < len(self._times):
            _, subject, is_real = self._waiting.popleft()
            if self._given[day := self._times[step.position] // DAY] < self._per_day:
                self._given[day] += 1
                is_wrong = self._random.random() < self._noise
                model.trace.reviews_given += self._tell(model, subject, is_real != is_wrong)

    def _hear(self, subject: Event | Question, source: str, time: float, position: int) -> None:
        if self._trial.is_scored(source, time):
            own = (each for each in self._trial.incidents if each.source == source)
            is_real = any(self._rules.is_during(incident, time) for incident in own)
            self._waiting.append((self._delay.due(self._times, position), subject, is_real))

    def _tell(self, model: PlayedModel, subject: Event | Question, is_real: bool) -> bool:
        if isinstance(subject, Event):
            return model.review(subject.id, "real" if is_real else "false")
        return model.answer(subject, "incident" if is_real else "normal")


def _clock(stream: Stream) -> Floats:
    """The latest time so far, at each reading."""
    if stream.times is None or np.isnan(stream.times).all():
        raise InputError("--label-delay as a duration needs the readings' --time-column")
    known = np.where(np.isnan(stream.times), np.nanmin(stream.times), stream.times)
    return np.maximum.accumulate(known)
