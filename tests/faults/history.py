"""All that was committed to the topics, recorded as it comes, before compaction can hide any."""

import threading
import time
from contextlib import closing
from dataclasses import dataclass, field

import orjson
from confluent_kafka import OFFSET_BEGINNING, KafkaException, TopicPartition

from siameseduo.events.kept import KEPT
from siameseduo.events.mutes import MUTES
from siameseduo.kafka.cluster import clients
from siameseduo.kafka.cluster.dead_letters import PREFIX
from siameseduo.kafka.cluster.repartition import original_of
from siameseduo.kafka.state.chunks import POSITION, Assembler
from siameseduo.messages.records import origin
from siameseduo.model.parts import LEDGER
from siameseduo.storage.packing import unpack
from tests.brokers.deployment import is_history

REVIEWS = b"reviews"  # the key of reviews, acknowledgements and mutes


@dataclass
class History:
    readings: list = field(default_factory=list)  # records
    labels: list = field(default_factory=list)  # records
    copied: list = field(default_factory=list)  # the originals of the repartition topic's records
    predictions: list = field(default_factory=list)  # messages
    queries: list = field(default_factory=list)  # messages
    events: list = field(default_factory=list)  # messages
    examples: list = field(default_factory=list)  # (origin, message)
    dead_letters: list = field(default_factory=list)  # (origin, cause)
    reviews: list = field(default_factory=list)  # records on the labels topic, as `labels`
    kept: dict = field(default_factory=dict)  # by event, who did what, as last stored
    mutes: list = field(default_factory=list)  # patterns, as last stored
    notified: list = field(default_factory=list)  # messages that the webhook accepted
    ledgers: list = field(default_factory=list)  # (model, its version and counts)
    positions: list = field(default_factory=list)  # (journal partition, offset)


class Recorder:
    def __init__(self, settings):
        self.history, self.state, self.state_records = History(), Assembler(), 0
        self._settings = settings
        self._roles = {
            v: k for k, v in settings.topics.model_dump(exclude={"journal", "sources"}).items()
        }
        self._next = {}
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def has_all_input(self):
        assert self._thread.is_alive()
        topics = self._settings.topics
        with closing(clients.consumer(self._settings)) as reader:
            return all(
                self._next.get(place, 0) >= span.stop
                for topic in (topics.readings, topics.labels)
                for place, span in clients.stored_spans(reader, topic).items()
            )

    def close(self):
        self._closing.set()
        self._thread.join()

    def _run(self):
        options = {"fetch.wait.max.ms": 200, "topic.metadata.refresh.interval.ms": 2000}
        with closing(clients.consumer(self._settings, options)) as reader:
            following, next_look = set(), 0
            while not self._closing.is_set():
                if time.monotonic() > next_look:
                    new, next_look = self._partitions(reader) - following, time.monotonic() + 2
                    reader.incremental_assign([TopicPartition(*p, OFFSET_BEGINNING) for p in new])
                    following |= new
                for message in reader.consume(5000, 0.25):
                    if not message.error():
                        self._note(clients.as_record(message))

    def _partitions(self, reader):
        try:
            topics = reader.list_topics(timeout=0.5).topics
        except KafkaException:
            return set()
        return {(t, n) for t in self._roles.keys() & topics.keys() for n in topics[t].partitions}

    def _note(self, record):
        place, history = (record.topic, record.partition), self.history
        if record.offset < self._next.get(place, 0):
            return
        role, headers = self._roles[record.topic], dict(record.headers)
        if role == "labels" and record.key == REVIEWS:
            history.reviews.append(record)
        elif role in ("readings", "labels"):
            getattr(history, role).append(record)
        elif role == "repartition":
            history.copied.append(original_of(record))
        elif role == "examples":
            if not is_history(record):
                history.examples.append((headers["origin"].decode(), orjson.loads(record.value)))
        elif role == "dead_letters":
            *where, cause = (
                headers[PREFIX + name].decode()
                for name in ("topic", "partition", "offset", "exception.message")
            )
            history.dead_letters.append((":".join(where), cause))
        elif role == "state":
            self._note_state(record)
        else:
            getattr(history, role).append(orjson.loads(record.value))
        self._next[place] = record.offset + 1

    def _note_state(self, record):
        self.state_records += 1
        model, part = self.state.add(record) or (None, None)
        if part == LEDGER:
            ledger = unpack(self.state.models[model][part])
            counts = {name: ledger["tally"][name] for name in ("readings", "queries", "labels")}
            self.history.ledgers.append((model, counts | {"version": ledger["version"]}))
        elif part and part.startswith(KEPT) and record.value:
            kept = KEPT.read(self.state.models[model][part])
            self.history.kept[kept.event.id] = [action.by for action in kept.actions]
        elif part == MUTES:
            self.history.mutes = [m.pattern for m in MUTES.read(self.state.models[model][part]).all]
        elif part == POSITION:
            self.history.positions.append((record.partition, unpack(record.value)["offset"]))


def sent(records, bad_key):
    """Each usable record's origin and message."""
    return [(origin(r), orjson.loads(r.value)) for r in list(records) if r.key != bad_key]
