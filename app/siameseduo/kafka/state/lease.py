"""The sole right to write one partition of the state and the examples."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import orjson

from siameseduo.kafka.cluster.clients import (
    TIMEOUT,
    VALUE_BYTES,
    await_transactions,
    fencing_producer,
)
from siameseduo.kafka.cluster.dead_letters import DeadLetter
from siameseduo.kafka.state.chunks import (
    POSITION,
    Chunk,
    JournalPosition,
    Parts,
    chunks,
    read_state,
)
from siameseduo.messages.outputs import Event
from siameseduo.settings import Settings
from siameseduo.storage.packing import pack


@dataclass
class Changes:
    """What one transaction writes."""

    parts: dict[tuple[str, str], bytes | None] = field(default_factory=dict)
    examples: list[Chunk] = field(default_factory=list)
    dead_letters: list[DeadLetter] = field(default_factory=list)
    events: list[Event] = field(default_factory=list)


class Lease:
    """Taking it fences whoever held it, then reads what they committed. The order matters.

    After any exception, the lease is void: take a new one.
    """

    def __init__(
        self, settings: Settings, partition: int, progress: Callable[[], None] = lambda: None
    ) -> None:
        self._topics, self.partition = settings.topics, partition
        self._producer = fencing_producer(settings, f"owner-{partition}")
        if partition == 0:  # the repartition agent writes here too
            await_transactions(settings, settings.topics.state, partition)
        stored = read_state(settings, [partition], progress=progress)
        self.models: dict[str, Parts] = stored.models
        place = POSITION.one_in(stored.own) or JournalPosition()
        self.position, self.tries = place.offset, place.tries

    def commit(
        self,
        changes: Changes,
        position: int | None = None,
        passing: Callable[[str], None] = lambda step: None,
        tries: int = 0,
    ) -> None:
        """Write `changes` and the journal position, all or nothing. `passing` hears each step."""
        self._producer.begin_transaction()
        for (model, part), data in changes.parts.items():
            earlier = len(self.models.get(model, {}).get(part, b""))
            for chunk in chunks(model, part, data, earlier):
                self._write(self._topics.state, chunk, self.partition)
        passing("state written")
        for example in changes.examples:
            self._write(self._topics.examples, example, self.partition)
        for letter in changes.dead_letters:
            self._write(self._topics.dead_letters, letter, -1)
        for event in changes.events:
            self._producer.produce(self._topics.events, _event_value(event), event.source)
        if position is not None:
            for chunk in chunks(None, POSITION, pack(JournalPosition(position, tries))):
                self._write(self._topics.state, chunk, self.partition)
        passing("position written")
        self._producer.commit_transaction(TIMEOUT)

        if position is not None:
            self.position, self.tries = position, tries
        for (model, part), data in changes.parts.items():
            if data is None:
                self.models.get(model, {}).pop(part, None)
            else:
                self.models.setdefault(model, {})[part] = data

    def close(self) -> None:
        self._producer.purge(blocking=False)

    def _write(self, topic: str, record: Chunk | DeadLetter, partition: int) -> None:
        self._producer.produce(topic, partition=partition, **vars(record))


def _event_value(event: Event) -> bytes:
    """A list of frozen features too long for one record is cut."""
    while len(value := orjson.dumps(event.message())) > VALUE_BYTES:
        event = replace(event, features=event.features[: len(event.features) // 2])
    return value
