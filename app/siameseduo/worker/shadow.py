"""The process that runs a shadow. It has no group and no lease, so no worker waits on it."""

import gc
import logging
import time
from collections import deque
from collections.abc import Callable
from contextlib import closing
from itertools import chain
from math import inf

from confluent_kafka import OFFSET_END, Consumer, KafkaError, TopicPartition
from pydantic import ValidationError

from siameseduo.errors import BrokerError, InputError, UnavailableError, describe
from siameseduo.kafka.cluster.clients import (
    SIGNAL_ENDS,
    Place,
    as_record,
    consumer,
    offset_range,
    place_of,
    polled,
    read_spans,
)
from siameseduo.kafka.cluster.repartition import Placement
from siameseduo.kafka.cluster.topics import scored_partitions
from siameseduo.kafka.models.revisions import Revisions, of_another_input
from siameseduo.kafka.models.shadows import PROGRESS, Progress, Shadows, described
from siameseduo.kafka.models.store import ModelStore, succeed
from siameseduo.kafka.readings.interleave import Interleaver
from siameseduo.kafka.state.archive import ModelArchive
from siameseduo.kafka.state.changelog import read_pages
from siameseduo.learning.method import State
from siameseduo.messages.records import Record
from siameseduo.model.methods import identity, method_for, with_identity
from siameseduo.model.model import Model
from siameseduo.model.parts import WEIGHTS
from siameseduo.model.rebuild import relearn
from siameseduo.model.shadow.learner import Shadow
from siameseduo.model.shadow.record import ShadowRecord
from siameseduo.settings.model import ModelSettings
from siameseduo.worker.serving.restoring import sources_on

log = logging.getLogger(__name__)

# Examples mean nothing under others.
_OF_THE_INPUT = (
    "window",
    "baseline",
    "baseline_as",
    "include",
    "exclude",
    "counters",
    "align",
    "join",
)
_TICK, _RECORD_EVERY, _LEARNER_EVERY, _LOOK_EVERY = 0.25, 3.0, 60.0, 30.0
_ENDING = ("shadow", "promote", "delete")
_WATCHES_KEPT = 1000


class ShadowProcess:
    """Scores a model's readings with other settings, learns its labels, and keeps a record."""

    def __init__(self, store: ModelStore, name: str, changed: State) -> None:
        """With no `changed` settings, or the same again, the stored shadow goes on."""
        self._store, self._name, self._shadows = store, name, Shadows(store, name)
        live = WEIGHTS.read(store.parts(name)[WEIGHTS])
        stored = self._shadows.find()
        if not (changed or stored):
            raise InputError("say how the shadow differs, with --method, --seed or --set")
        told = next((worker.settings_for(name) for worker in store.workers()), None)
        base = with_identity(told or store.settings.for_model(name), live.identity)
        self._settings = _changed(base, changed or (stored.record.changed if stored else {}))
        changed = self._settings.model_dump(mode="json", include={*changed})
        goes_on = stored and changed in ({}, stored.record.changed)
        changed = stored.record.changed if stored and goes_on else changed
        self._started = self._shadows.note(
            f"{'goes on' if goes_on else 'started'}: {described(changed)}"
        )
        self.record = (
            stored.record
            if stored and goes_on
            else ShadowRecord(self._started.id, changed, time.time())
        )
        self._learner = stored.learner if stored and goes_on else None
        self._placement, self._queue = Placement(store.settings), Interleaver()
        self._behind: set[Place] = set()
        self._places: set[Place] = set()
        self._waiting: deque[list[Record]] = deque()  # of the examples topic

    def run(self, is_stopping: Callable[[], bool]) -> str:
        """Gives why it ended."""
        settings, options = self._store.settings, SIGNAL_ENDS | {"fetch.wait.max.ms": 200}
        gc.set_threshold(100_000, 20, 20)
        with (
            closing(consumer(settings, options)) as readings,
            closing(consumer(settings, SIGNAL_ENDS)) as labels,
        ):
            self._begin()
            self._assign(readings, OFFSET_END)
            now = time.time()
            self.record.watched = [*self.record.watched[-_WATCHES_KEPT:], (now, now)]
            self._save(with_learner=True)
            changed = described(self.record.changed)
            log.info("the shadow of model %r is running, with %s", self._name, changed)
            due, ending = dict.fromkeys(("tick", "record", "learner", "look"), now), None
            while not (ending := ending or ("it was stopped" if is_stopping() else None)):
                read_until, now = self._score(readings), time.time()
                if now < due["tick"]:
                    continue
                due["tick"] = now + _TICK
                self._shadow.report(now)
                if ending := self._learn(labels, read_until, now):
                    return ending
                if now >= due["record"]:
                    due["record"] = now + _RECORD_EVERY
                    self._save(with_learner=now >= due["learner"])
                    due["learner"] = (
                        now + _LEARNER_EVERY if now >= due["learner"] else due["learner"]
                    )
                if now >= due["look"]:
                    due["look"] = now + _LOOK_EVERY
                    self._assign(readings, 0)
            self._save(with_learner=True)
        return ending

    def _begin(self) -> None:
        """With the live model's records and sources, and its learner if the method is the same."""
        store, name, now = self._store, self._name, time.time()
        archive = store.archive(name)
        parts, revisions = store.parts(name), Revisions(store, name)
        live, learner = WEIGHTS.read(parts[WEIGHTS]), self._learner
        examples = list(archive.examples.values())
        self._born, self._offset = live.born, archive.next_offset - 1
        if learner and (progress := PROGRESS.read(learner[PROGRESS])).born == live.born:
            model, examples = Model.of_learner(name, self._settings, learner), []
            self._offset = progress.offset
        elif identity(self._settings) == live.identity:
            model, examples = Model.of_learner(name, self._settings, parts), []
        else:
            model = revisions.untrained(self._settings)
        foreign = of_another_input(model, archive, examples)
        relearn(model, [each for each in examples if each.label and each.id not in foreign], now)
        succeed(model, parts)
        rosters = store.rosters(name)
        pages = read_pages(store.settings, rosters)
        found = [
            source
            for key, page in pages
            for source in sources_on(key[1], page, model.schema, {}, rosters[key])
        ]
        sources = list({s.name: s for s in sorted(found, key=lambda s: s.progress)}.values())
        self._shadow = Shadow(model, self.record, sources, now)
        self._next_offset, self._learner = self._offset + 1, None
        self._waiting.clear()

    def _assign(self, reader: Consumer, offset: int) -> None:
        new = scored_partitions(self._store.admin, self._store.settings) - self._places
        starts = {place: offset_range(reader, *place)[offset == OFFSET_END] for place in new}
        reader.incremental_assign(
            [TopicPartition(*place, start) for place, start in starts.items()]
        )
        self._places |= new

    def _score(self, reader: Consumer) -> float:
        """Gives the record time that it has reached, or infinity if it has read all."""
        fetched: dict[Place, list[Record]] = {}
        for message in polled(reader, 0.1):
            if (error := message.error()) is None:
                record = as_record(message)
                fetched.setdefault((record.topic, record.partition), []).append(record)
                self._behind.add((record.topic, record.partition))
            elif error.code() == KafkaError._PARTITION_EOF:
                self._behind.discard(place_of(message))
            elif error.fatal() or error.code() == KafkaError.TOPIC_AUTHORIZATION_FAILED:
                raise BrokerError(f"cannot read the readings: {error.str()}")
        self._queue.add(fetched)
        records, now = self._queue.take(self._places, self._behind.__contains__), time.time()
        while True:
            try:
                readings = self._placement.decode(records).readings
                break
            except UnavailableError as error:
                log.warning("readings are delayed: %s", error)
                time.sleep(1)
        self._shadow.observe([each for each in readings if each.model == self._name], now)
        reached = inf if not self._behind else records[-1].timestamp / 1000 if records else -inf
        start, end = self.record.watched[-1]
        self.record.watched[-1] = start, max(end, min(reached, now))
        return reached

    def _learn(self, reader: Consumer, read_until: float, now: float) -> str | None:
        """No label before the readings that it followed. Gives any cause for the shadow to end."""
        place = self._store.settings.topics.examples, self._store.home(self._name)
        if (end := offset_range(reader, *place)[1]) > self._next_offset:
            fetches = read_spans(reader, {place: range(self._next_offset, end)})
            # Whole transactions, so that no example is parted from its entry.
            self._waiting += filter(None, [list(chain.from_iterable(fetches))])
            self._next_offset = end
        if not self._waiting or self._waiting[0][-1].timestamp / 1000 > read_until:
            return None
        news = ModelArchive(self._store.settings, self._name, place[1])
        while self._waiting and self._waiting[0][-1].timestamp / 1000 <= read_until:
            news.take(self._waiting.popleft())
        entries = list(news.entries.values())
        commands = [
            each for each in entries if each.kind == "command" and each.at > self._started.at
        ]
        commands = [each for each in commands if each.subject != "teach"]
        for command in commands:
            if command.subject in _ENDING:
                return f"{command.by or 'someone'} ran `model {command.subject}`"
        if commands:
            log.info(
                "the live model was changed by `%s`, so the shadow learns afresh",
                commands[-1].subject,
            )
            self._begin()
            self._save(with_learner=True)
        else:
            self._shadow.learn(entries, news.examples, now)
            self._offset = news.next_offset - 1
        return None

    def _save(self, with_learner: bool) -> None:
        progress = Progress(self.record.id, self._offset, self._born)
        self._shadows.save(self.record, (self._shadow.model, progress) if with_learner else None)


def _changed(base: ModelSettings, changed: State) -> ModelSettings:
    for name in changed.keys() & _OF_THE_INPUT:
        raise InputError(f"a shadow has the live model's input, so it cannot set `{name}`")
    given = base.model_dump()
    if changed.get("method", base.method) != base.method:
        given["options"] = {}
    if isinstance(options := changed.get("options"), dict):
        changed = changed | {"options": given["options"] | options}
    try:
        settings = ModelSettings(**given | changed)
    except ValidationError as error:
        raise InputError(f"setting {describe(error)}") from error
    method_for(settings)
    return settings
