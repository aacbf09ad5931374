"""Both halves of a model, joined in one process."""

import time
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import islice, repeat
from math import isfinite
from os import PathLike
from pathlib import Path
from typing import Any, Self

from pydantic import ValidationError

from siameseduo.checks.classifier.sampling import sample_of
from siameseduo.checks.drift.check import SignalHistory
from siameseduo.checks.drift.peers import differences
from siameseduo.checks.rules import unmatched
from siameseduo.errors import InputError, describe
from siameseduo.events.health import Health, ranking
from siameseduo.events.kept import KeptEvent
from siameseduo.events.mutes import Mute
from siameseduo.events.problems import Problem
from siameseduo.events.status import Status, status_of
from siameseduo.events.updates import FEED
from siameseduo.messages.labels import Instruction, Label, NewBaseline, RangeLabel, range_id
from siameseduo.messages.outputs import Event, Prediction, Query
from siameseduo.messages.readings import Features, Reading
from siameseduo.messages.reviews import Acceptance, Ignoring, Regrouping, decode_review
from siameseduo.model.entries.labels import Labels
from siameseduo.model.entries.updates import Updates
from siameseduo.model.files import read_model, write_model
from siameseduo.model.methods import check_import
from siameseduo.model.model import Effects, Model
from siameseduo.model.scoring import Scored, Scoring
from siameseduo.model.summary import counts_shown, with_names
from siameseduo.monitor.pages import PAGE, WarmStart
from siameseduo.monitor.sources import Source, SourceState
from siameseduo.names import DEFAULT_MODEL, class_name, name_text
from siameseduo.settings.model import ModelSettings
from siameseduo.signals.alignment import PreparedReading
from siameseduo.signals.preparation import Refused

_BATCH = 4096


@dataclass(frozen=True, slots=True)
class Outcome:
    prediction: Prediction
    queries: Sequence[Query] = ()  # may be about earlier readings
    events: Sequence[Event] = ()
    scored: bool = True  # False if the reading only went into a window


class ActiveLearner:
    """Classifies readings, asks about a few, and learns from the answers.

    It is the worker's own code, so what is evaluated with it is what is deployed.

    >>> learner = ActiveLearner(budget=0.1)
    >>> learner.teach([({"temp": 0.2}, "normal"), ({"temp": 0.9}, "hot")])
    >>> for number in range(200):
    ...     for query in learner.observe({"temp": number % 10 / 10}).queries:
    ...         learner.answer(query.id, "hot" if query.features["temp"] > 0.5 else "normal")
    >>> learner.observe({"temp": 0.8}).prediction.label
    'hot'
    """

    _latest: float | None
    _undelivered: list[Outcome]  # by a call that raised

    def __init__(
        self, method: str | None = None, budget: float = 0.01, seed: int = 0, **settings: Any
    ) -> None:
        """`settings` are the model settings of the TOML file."""
        chosen = {} if method is None else {"method": method}
        checked = _checked({"budget": budget, "seed": seed} | chosen | settings)
        self._begin(Model(DEFAULT_MODEL, checked))

    @classmethod
    def for_model(cls, name: str, settings: ModelSettings) -> Self:
        """A new learner whose events and files bear the name of a deployment's model."""
        learner = cls.__new__(cls)
        learner._begin(Model(name, settings))
        return learner

    @property
    def classes(self) -> list[str]:
        classes = self._model.live.classes
        standing = [name for name in classes.names if name not in classes.withdrawn_names()]
        return with_names(standing, self._model.kept.names)

    @property
    def accuracy(self) -> tuple[float, float, float] | None:
        """An estimate of live accuracy, then its 95% interval, if the method makes one."""
        return self._model.live.trainer.insight().accuracy if self._model.live.trainer else None

    @property
    def counts(self) -> dict[str, int]:
        """How many readings were late, repeated or ahead, and how many sources forgotten."""
        return counts_shown(self._model.counts + self._scoring.monitor.counts)

    @property
    def unmatched(self) -> list[str]:
        """A sentence for each rule or derived signal that no source so far has signals for."""
        checks = self._scoring.monitor.checks
        found = (text for source in checks.sources for text in checks.matched(source))
        return unmatched(self._model.settings, found)

    @property
    def warming_up(self) -> dict[str, float]:
        """Each source that can raise no anomaly yet, and until when."""
        checks = self._scoring.monitor.checks
        each = ((source.name, checks.warm_until(source)) for source in checks.sources)
        return {name: until for name, until in each if until is not None}

    def teach(self, examples: Iterable[tuple[Features, object]]) -> None:
        """Learn from (features, label) pairs. Any that cannot be used raise, after the rest."""
        now = time.time()
        self._learn(
            [
                Label(self._number("example"), self._model.name, class_name(label), now, features)
                for features, label in examples
            ]
        )

    def answer(self, id: str, label: object) -> None:
        """Answer a query or correct an answer, at any time. None means "cannot tell"."""
        id, name = name_text(id, "id"), None if label is None else class_name(label)
        earlier = self._model.log.items.get(id)
        now = max(time.time(), earlier.labelled_at if earlier else 0)  # clocks can step back
        self._learn([Label(id, self._model.name, name, now)])

    def teach_range(
        self,
        source: str,
        start: float,
        end: float,
        label: object,
        readings: Iterable[tuple[float, Features]] = (),
        pinned: bool | None = None,
    ) -> None:
        """Label a source from `start` to `end`, in epoch seconds, given its (time, features).

        A varied sample of those within the span is learned. The same span again corrects it, and
        needs no readings; the label None withdraws it.
        """
        model, source = self._model, name_text(source, "source")
        timed = (Reading("", model.name, source, float(when), row) for when, row in readings)
        sample = sample_of(timed, model.settings, model.schema, start, end)
        name = None if label is None else class_name(label)
        id, span = range_id(source, start, end), (source, start, end)
        # Clocks can step back, and the range given last must stand.
        now = max(time.time(), model.ranges.latest)
        self._learn([RangeLabel(id, model.name, name, now, *span, None, pinned, sample)])

    def review(
        self, event: str, verdict: str | None, label: object = None, note: str | None = None
    ) -> list[Event]:
        """Say that an event, or a whole problem, was "real" or "false". None takes that back.

        Gives an `updated` message for each open event whose name this changes.
        """
        message = {"event": event, "verdict": verdict, "label": label, "note": note}
        kept = self._model.kept.items.get(event)
        events = [kept] if kept else own.events if (own := self._model.problem(event)) else []
        now = max([time.time(), *(each.review.time for each in events if each.review)])
        given = decode_review(message, self._model.name, now)
        assert given is not None
        return self._learn([given])

    def accept(self, event: str) -> list[Event]:
        """Take what the signals of an event, or a problem, now do as usual. Gives what closes."""
        return self._learn([Acceptance(event, self._model.name, None, self._now())])

    def split(self, problem: str, events: Iterable[str]) -> list[Event]:
        """Put some of a problem's events, or sources, in a new one. Gives their `updated`."""
        if not (leaving := tuple(events)):
            raise InputError("say which events leave the problem")
        return self._learn(
            [Regrouping(problem, self._model.name, leaving, None, None, self._now())]
        )

    def merge(self, problem: str, other: str) -> list[Event]:
        """Put the other problem's events in this one. Gives their `updated` messages."""
        return self._learn([Regrouping(problem, self._model.name, (), other, None, self._now())])

    def expect_change(self, source: str, start: float, end: float, note: str | None = None) -> None:
        """Announce a deploy or an overhaul of a source or a pattern, from `start` until `end`.

        The steps that it leaves in their signals are accepted, and raise no event.
        """
        if not _seconds(start) < _seconds(end):
            raise InputError("the change ends before it begins")
        span = name_text(source, "source"), float(start), float(end)
        self._model.mutes.add(Mute(*span, is_change=True, note=note), self._now())

    def ignore(self, source: str, signal: str, ignored: bool = True) -> list[Event]:
        """Check one source's signal against limits alone. Gives the events that this closes."""
        return self._learn([Ignoring(self._model.name, source, signal, ignored, None, self._now())])

    def mute(self, source: str, start: float, end: float) -> None:
        """Raise and learn nothing of a source or a pattern, from `start` until `end`."""
        if not _seconds(start) < _seconds(end):
            raise InputError("the mute ends before it begins")
        self._model.mutes.add(Mute(name_text(source, "source"), start, end), self._now())

    def reset_source(self, source: str) -> list[Event]:
        """After an overhaul: set the source's baseline anew. Gives the events that this closes."""
        reset = NewBaseline(self._model.name, name_text(source, "source"), self._now(), None)
        return self._learn([reset])

    def observe(
        self,
        features: Features,
        id: str | None = None,
        source: str = "",
        timestamp: float | None = None,
    ) -> Outcome:
        """Predict a reading's class. `timestamp`, in epoch seconds, defaults to the clock's."""
        return self.observe_many([features], [id], [source], [timestamp])[0]

    def observe_many(
        self,
        rows: Iterable[Features],
        ids: Iterable[str | None] | None = None,
        sources: Iterable[str] | None = None,
        timestamps: Iterable[float | None] | None = None,
        until_query: bool = False,
    ) -> list[Outcome]:
        """As `observe` for each row, but far faster. `until_query` stops at the first query.

        A row that cannot be used raises. The queries and events made before that come with the
        next call's first outcome.
        """
        columns = (repeat(None) if given is None else given for given in (ids, sources, timestamps))
        pending = zip(rows, *columns, strict=False)
        outcomes: list[Outcome] = []
        try:
            while batch := list(islice(pending, min(self._scoring.horizon() or _BATCH, _BATCH))):
                if self._observe(batch, outcomes) and until_query:
                    break
        except Exception:
            self._undelivered = _gathered([*self._undelivered, *outcomes])
            raise
        if self._undelivered and outcomes:
            outcomes[:1], self._undelivered = _gathered([*self._undelivered, outcomes[0]]), []
        return outcomes

    def watch(
        self, readings: Sequence[Reading], is_last: bool = False
    ) -> tuple[list[Event], Sequence[tuple[Reading, str]]]:
        """Take decoded readings for their events alone. Also gives those that cannot be used.

        `is_last` closes the rows that still wait for values.
        """
        now, scoring, refused = time.time(), self._scoring, Refused()
        if scoring.reader.preparer.is_needed:
            readings, refused = scoring.gatherer.prepare(readings, now)
            readings += scoring.gatherer.close_all(self._model.name) if is_last else []
        if not readings:
            return [], refused
        scored = scoring.score_prepared(readings, now, 0, refused)
        self._latest = scoring.monitor.time_of(readings[-1], self._latest)
        caused = self._events(readings[-1], now)
        self._publish()
        return [event for each in caused.values() for event in each.events], scored.rows.refused

    def health(self) -> list[Health]:
        """Every source, the worst first, with its score, its worst signals and the reason."""
        events, now, warming = self._model.events, self._now(), self.warming_up
        unchecked = Status("unchecked") if self._model.settings.detect is False else None
        statuses = {}
        for name, record in events.items.items():
            if name != FEED and not record.retired:
                young = Status("warming up", record.first_time, warming.get(name))
                about = record, self._model.mutes.mutes, now, young if name in warming else None
                statuses[name] = status_of(name, *about, unchecked)
        return ranking(statuses, events.items, differences(events.summaries.items))

    def history(self, source: str, signal: str) -> SignalHistory:
        """A signal's hourly means for two weeks, its daily levels for a year, and its reference."""
        checks = self._scoring.monitor.checks
        own = checks.sources.get(name_text(source, "source"))
        if not (checks.drift and own and own.signals):
            raise InputError(f"model {self._model.name!r} has no history of a source {source!r}")
        return checks.drift.history_of(own.signals, signal)

    def problem(self, id: str) -> Problem:
        """The events with one cause, by the problem's id or one of theirs."""
        if (problem := self._model.problem(id)) is None:
            raise InputError(f"model {self._model.name!r} keeps no problem {id!r}")
        return problem

    def kept_event(self, id: str) -> KeptEvent | None:
        """An event with its evidence and its reviews, unless it is too old to be kept."""
        return self._model.kept.items.get(id)

    def save_warm_start(self, path: str | PathLike[str]) -> None:
        """Write a model file with only what is usual for each source, for `model import`."""
        fresh, monitor = Model(self._model.name, self._model.settings), self._scoring.monitor
        if schema := self._scoring.reader.schema:
            fresh.fix_schema(schema)
        for source in monitor.sources:
            if source.signals and source.signals.names:
                learned = monitor.checks.table.save(source.signals)
                fresh.histories.put(
                    source.name, WarmStart(learned, monitor.checks.warm_until(source))
                )
        write_model(Path(path), fresh)

    def save(self, path: str | PathLike[str]) -> None:
        monitor = self._scoring.monitor
        local = {
            "scoring": self._scoring.state(),
            "sources": monitor.page_of(monitor.sources, {}),
            "fleet_time": monitor.silence.fleet_time,
            "counts": monitor.counts,
            "numbered": self._numbered,
        }
        write_model(Path(path), self._model, local)

    @classmethod
    def load(cls, path: str | PathLike[str], **settings: Any) -> Self:
        """`settings` replace the saved ones. A method or strategy of your own must be named."""
        file = read_model(Path(path))
        for what in ("method", "strategy"):
            check_import(file.settings[what], settings.get(what), what)
        checked = _checked(file.settings | settings)
        learner = cls.__new__(cls)
        learner._begin(model := Model.restore(file.name, checked, file.parts))
        monitor, sources = learner._scoring.monitor, []
        if local := file.local:
            learner._scoring.restore(local["scoring"])
            learner._numbered, monitor.silence.fleet_time = local["numbered"], local["fleet_time"]
            monitor.counts.update(local["counts"])
            sources = PAGE.read(local["sources"]).sources()
        elif file.sources:
            sources = file.sources.sources()
        recorded = model.events.items.keys() - {FEED, *(source.name for source in sources)}
        sources += [
            Source(name, SourceState(monitor.silence.fleet_time)) for name in sorted(recorded)
        ]
        monitor.take_over(sources, time.time())
        return learner

    def _begin(self, model: Model) -> None:
        self._model = model
        self._scoring = Scoring(model.settings, model.keyed_part, offline=True)
        self._scoring.adopt(model.published())
        self._numbered = model.totals.readings + model.totals.labels
        self._latest, self._wall_time = None, 0.0
        self._undelivered = []

    def _observe(self, batch: Sequence[tuple[Any, ...]], outcomes: list[Outcome]) -> bool:
        """Adds to `outcomes`, and gives whether there is a query."""
        now, horizon, scoring = time.time(), self._scoring.horizon(), self._scoring
        readings = [self._reading(now, *row) for row in batch]
        scored = scoring.score(readings, now)
        self._latest = scoring.monitor.time_of(readings[-1], self._latest)
        first = len(outcomes)
        outcomes += self._outcomes(readings, scored)
        caused = self._events(readings[-1], now)
        for index, reading in enumerate(readings if caused else (), first):
            if id(reading) in caused:
                outcomes[index] = replace(
                    outcomes[index],
                    events=caused[id(reading)].events,
                    queries=caused[id(reading)].queries or (),
                )
        if len(scored.labels) >= horizon and (report := scoring.take_report()):
            queries = self._model.apply([report], self._now()).queries
            self._publish()
            outcomes[-1] = replace(outcomes[-1], queries=[*outcomes[-1].queries, *queries] or ())
        for reading, cause in scored.rows.refused:
            raise InputError(f"reading {reading.id}: {cause}")
        return any(outcome.queries for outcome in outcomes[first:])

    def _events(self, last: Reading, now: float) -> dict[int, Effects]:
        """By the identity of the reading at which each became known."""
        model, monitor = self._model, self._scoring.monitor
        caused: dict[int, Effects] = defaultdict(Effects)
        updates, baselines = monitor.take_updates()
        if (updates or baselines) and (schema := self._scoring.reader.schema):
            model.fix_schema(schema)
            model.apply([Updates(baselines=baselines)], now)
        for number, update in enumerate(updates):
            effects = model.apply([Updates([update])], update.time)
            if effects.events or effects.queries:
                own = caused[id(_given(monitor.caused_by.get(number, last)))]
                own.events += effects.events
                own.queries += effects.queries
        monitor.caused_by.clear()
        return caused

    def _outcomes(self, given: Sequence[Reading], scored: Scored) -> list[Outcome]:
        """One for each reading. One that only went into a row or a window predicts nothing."""
        outcomes, version = list(map(Outcome, scored.predictions())), self._scoring.version
        if len(outcomes) == len(given) and not self._scoring.reader.preparer.aligns:
            return outcomes
        made = dict(zip(map(id, map(_given, scored.rows.readings)), outcomes, strict=True))
        return [
            made.get(id(r)) or Outcome(Prediction(r.id, None, {}, False, version), scored=False)
            for r in given
        ]

    def _reading(
        self, now: float, features: Features, id: object, source: object, timestamp: Any
    ) -> Reading:
        return Reading(
            self._number("reading") if id is None else name_text(id, "id"),
            self._model.name,
            "" if source is None else name_text(source, "source"),
            self._next_moment(now) if timestamp is None else _seconds(timestamp),
            features,
        )

    def _next_moment(self, now: float) -> float:
        """Readings with no time of their own are never late or repeated."""
        self._wall_time = max(now, self._wall_time + 1e-6)
        return self._wall_time

    def _number(self, kind: str) -> str:
        self._numbered += 1
        return f"{kind}-{self._numbered}"

    def _now(self) -> float:
        """The stream's own time, so that a day is a day in a replay too."""
        return time.time() if self._latest is None else self._latest

    def _learn(self, labels: Sequence[Instruction]) -> list[Event]:
        effects = self._model.apply([Labels(labels)], self._now())
        self._publish()
        for label, cause in effects.refused:
            raise InputError(f"example {labels.index(label) + 1}: {cause}" if labels[1:] else cause)
        return effects.events

    def _publish(self) -> None:
        for changing in (self._model.log, *self._model.keyed):
            changing.take_changes()
        if self._model.live.number != self._scoring.version:
            self._scoring.adopt(self._model.published())


def _given(reading: Reading) -> Reading:
    """The caller's, of which this came."""
    return (reading.given if isinstance(reading, PreparedReading) else None) or reading


def _seconds(timestamp: Any) -> float:
    if not isfinite(seconds := float(timestamp)):
        raise InputError(f"timestamp {timestamp!r} is not a time")
    return seconds


def _gathered(outcomes: Sequence[Outcome]) -> list[Outcome]:
    """The last alone, with the queries and events of them all."""
    queries = [query for outcome in outcomes for query in outcome.queries]
    events = [event for outcome in outcomes for event in outcome.events]
    return [replace(last, queries=queries or (), events=events or ()) for last in outcomes[-1:]]


def _checked(settings: dict[str, Any]) -> ModelSettings:
    try:
        return ModelSettings(**settings)
    except ValidationError as error:
        raise InputError(f"setting {describe(error)}") from error
