"""Plays the past through each model, and works out what its events would have meant on call."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime, tzinfo
from functools import cached_property

import tomlkit

from siameseduo import ActiveLearner
from siameseduo.errors import InputError
from siameseduo.events.health import Health
from siameseduo.events.kept import KeptEvent
from siameseduo.events.mutes import Mutes
from siameseduo.events.problems import Problem, problems_among
from siameseduo.messages.outputs import Event
from siameseduo.messages.records import Reading
from siameseduo.names import alike_sources
from siameseduo.notify.news import NewsDesk
from siameseduo.past.inputs import Past
from siameseduo.times import DAY, LAST
from siameseduo_replay.datasets.incidents import Incident, of_sources
from siameseduo_replay.judge.events import Judgement, Rules, alarms_in, judge

NIGHT_FROM, NIGHT_UNTIL = 22, 6  # hours
_NOISIEST = 10


@dataclass
class Backtest:
    """What the models would have published, had they watched a past from its first reading.

    It holds the models and their events, and never more than one part of the readings. Events in
    a source's first `warm_up` seconds are set apart: they page nobody who starts a worker warm.
    """

    past: Past
    warm_up: float = DAY
    learners: dict[str, ActiveLearner] = field(default_factory=dict)  # by model
    events: list[Event] = field(default_factory=list)  # every message of the events topic
    spans: dict[str, tuple[float, float]] = field(default_factory=dict)  # of each source's readings
    readings: int = 0
    judged: Judgement | None = None  # against known incidents
    incidents_left_out: int = 0

    def play(self, parts: Iterable[Sequence[Reading]], advance: Callable[[float], None]) -> None:
        """`advance` is told the time that has been reached."""
        for part in filter(None, parts):
            by_model: dict[str, list[Reading]] = defaultdict(list)
            for reading in part:
                by_model[reading.model].append(reading)
                first = self.spans.get(reading.source, (reading.time,))[0]
                self.spans[reading.source] = first, reading.time
            for model, readings in by_model.items():
                self._watch(model, readings)
            self.readings += len(part)
            advance(part[-1].time)
        for model, learner in self.learners.items():
            self._watch(model, [], is_last=True)
            for cause in ("late", "repeated"):
                if count := learner.counts.get(cause):
                    self.past.leave_out(f"{cause}, by its source's own times", count)
        if not self.learners:
            cause = next(iter(self.past.left_out), "there are none in that time")
            raise InputError(f"no reading can be played: {cause}")
        self.past.notes += alike_sources(self.spans)
        self.events.sort(key=lambda event: event.timestamp)

    @property
    def start(self) -> float:
        return min(first for first, _ in self.spans.values())

    @property
    def end(self) -> float:
        return max(last for _, last in self.spans.values())

    @property
    def openings(self) -> list[Event]:
        return [event for event in self.events if event.kind == "opened"]

    @cached_property
    def problems(self) -> list[Problem]:
        """The earliest first. An event that its model no longer keeps has lost its evidence."""
        closed = {event.id: event.timestamp for event in self.events if event.kind == "closed"}
        kept = (
            self.learners[event.model].kept_event(event.id)
            or KeptEvent(event, event.timestamp, closed.get(event.id))
            for event in self.openings
        )
        return sorted(problems_among(kept, self.spans).values(), key=lambda each: each.opened)

    def is_of_warm_up(self, problem: Problem) -> bool:
        return all(self.is_warming(k.event.source, k.event.timestamp) for k in problem.events)

    def is_warming(self, source: str, time: float) -> bool:
        # A stopped feed's event is of no one source.
        return time < (self.spans.get(source) or (self.start,))[0] + self.warm_up

    @cached_property
    def pages(self) -> list[float]:
        """When a route that takes every event would have told of a new or a worse problem."""
        notify = self.past.proposal.given.notify
        desk, items = NewsDesk(lambda event: True, _NoState(), notify.wait, notify.interval), []
        for event in self.events:
            if not self.is_warming(event.source, event.timestamp):
                items += desk.take(event.timestamp)
                desk.add(event, event.timestamp)
        return [
            item.event.timestamp
            for item in [*items, *desk.take(LAST)]
            for news in item.news
            if news.is_first or news.kind != "closed"
        ]

    def summary(self, zone: tzinfo) -> dict[str, float | None]:
        pages, days = self.pages, max(self.end - self.start - self.warm_up, 0) / DAY
        return {
            "sources": len(self.spans),
            "readings": self.readings,
            "days": days,
            "pages": len(pages),
            "pages_a_day": len(pages) / days if days else None,
            "pages_at_night": sum(is_night(time, zone) for time in pages),
        }

    def judge(self, incidents: Sequence[Incident], rules: Rules) -> None:
        """By the incidents that lasted into the time when their source was watched and warm."""
        incidents = of_sources(incidents, self.spans)
        if unknown := sorted({each.source for each in incidents} - self.spans.keys()):
            self.past.notes.append(f"no readings are of the incidents' sources {unknown!r:.200}")
        watched = [
            each
            for each in incidents
            if each.source in self.spans
            and self.spans[each.source][0] + self.warm_up <= each.end
            and each.start <= self.spans[each.source][1] + rules.margin
        ]
        alarms = (a for a in alarms_in(self.events) if not self.is_warming(a.source, a.time))
        self.judged = judge(watched, alarms, rules)
        self.incidents_left_out = len(incidents) - len(watched)

    def health(self) -> list[Health]:
        """Every source as it stood at the end, the worst first."""
        every = (each for learner in self.learners.values() for each in learner.health())
        return sorted(every, key=lambda each: -each.score)

    def noisiest(self) -> list[tuple[str, int, str]]:
        """The signals that led several anomalies or drifts: how many, and a rule to quiet each."""
        sources: dict[str, list[str]] = defaultdict(list)
        for event in self.openings:
            is_counted = not self.is_warming(event.source, event.timestamp)
            if is_counted and event.type in ("anomaly", "drift") and event.signals:
                sources[event.signals[0].name].append(event.source)
        counts = Counter({name: len(own) for name, own in sources.items() if len(own) > 1})
        return [
            (name, n, _ignoring(name, sources[name])) for name, n in counts.most_common(_NOISIEST)
        ]

    def _watch(self, model: str, readings: Sequence[Reading], is_last: bool = False) -> None:
        if model not in self.learners:
            if len(self.learners) >= (most := self.past.proposal.given.max_models):
                self.past.leave_out(f"its model is past max_models, {most}", len(readings))
                return
            settings = self.past.proposal.model_settings(model)
            # Readings with no source are watched too, since nothing else is asked of them here.
            settings = settings.model_copy(update={"detect": settings.detect is not False})
            self.learners[model] = ActiveLearner.for_model(model, settings)
        events, refused = self.learners[model].watch(readings, is_last)
        self.events += events
        for _, cause in refused:
            self.past.leave_out(cause)


class _NoState:
    """A backtest has every message of its events, so no stored state adds to them."""

    def open_events(self, model: str) -> list[Event]:
        return []

    def sources(self, model: str) -> list[str]:
        return []

    def mutes(self, model: str) -> Mutes:
        return Mutes()


def is_night(time: float, zone: tzinfo) -> bool:
    return not NIGHT_UNTIL <= datetime.fromtimestamp(time, zone).hour < NIGHT_FROM


def _ignoring(signal: str, sources: Sequence[str]) -> str:
    only = {"sources": [sources[0]]} if sources[0] and len(set(sources)) == 1 else {}
    return tomlkit.dumps({"rules": [{"signals": [signal], **only, "ignore": True}]}).strip()
