"""Follows the state topic in a thread, keeping the newest of each part."""

import threading
from collections.abc import Callable, Mapping
from contextlib import closing

from confluent_kafka import OFFSET_BEGINNING, KafkaError, TopicPartition

from siameseduo.errors import BrokerError
from siameseduo.kafka.cluster.clients import (
    SEE_UNCOMMITTED,
    SIGNAL_ENDS,
    Place,
    as_record,
    consumer,
    is_last,
    place_of,
    polled,
    stored_spans,
)
from siameseduo.kafka.state.chunks import SHADOW, Assembler, Parts
from siameseduo.model.parts import LEDGER, TRAINER, WATCH
from siameseduo.model.totals import Totals
from siameseduo.settings import Settings
from siameseduo.storage.parts import Part, T


class StateFollower:
    """A live copy of the deployment's committed state, for a worker or a command to read.

    `wanted` says which parts to keep. `own` has those that belong to no model.
    """

    def __init__(
        self,
        settings: Settings,
        wanted: Callable[[str], bool] = lambda part: not part.startswith((TRAINER, WATCH, SHADOW)),
        wait_ms: int = 10,
    ) -> None:
        self.settings, self._wait_ms = settings, wait_ms
        self._assembler = Assembler(wanted)
        self._changed = threading.Condition()
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name="state", daemon=True)
        self._next: dict[Place, int] = {}
        self.caught_up = False
        self.failure: Exception | None = None

    def start(self) -> None:
        self._thread.start()

    def close(self) -> None:
        self._stopping.set()
        self._thread.join(5)

    def wait_for(self, condition: Callable[[], bool], timeout: float | None = None) -> bool:
        """Until `condition` holds, trying it whenever the state changes."""
        with self._changed:
            held = self._changed.wait_for(lambda: bool(self.failure) or condition(), timeout)
        if self.failure:
            raise self.failure
        return held

    @property
    def own(self) -> Parts:
        return self._assembler.own

    def models(self) -> list[str]:
        return list(self._assembler.models)

    def parts(self, model: str) -> Parts:
        return dict(self._assembler.models.get(model, {}))

    def rosters(self, model: str) -> Parts:
        return dict(self._assembler.rosters.get(model, {}))

    def roster(self, model: str, page: str) -> bytes | None:
        return self._assembler.rosters.get(model, {}).get(page)

    def models_with_rosters(self) -> list[str]:
        return list(self._assembler.rosters)

    def present_ends(self) -> dict[Place, int]:
        """Past all that has been written, in open transactions too."""
        with closing(consumer(self.settings, SEE_UNCOMMITTED)) as reader:
            spans = stored_spans(reader, self.settings.topics.state)
        return {place: span.stop for place, span in spans.items() if span}

    def has_read(self, ends: Mapping[Place, int]) -> bool:
        return all(self._next.get(place, end) >= end for place, end in ends.items())

    def packed(self, model: str, part: str) -> bytes | None:
        """The same object until the part changes."""
        return self._assembler.models.get(model, {}).get(part)

    def part(self, model: str, kind: Part[T], name: str = "") -> T | None:
        data = self.packed(model, kind + name)
        return kind.read(data, f"the state of model {model!r}") if data else None

    def totals(self, model: str) -> Totals:
        return ledger.totals if (ledger := self.part(model, LEDGER)) else Totals()

    def _run(self) -> None:
        try:
            self._follow()
        except Exception as error:
            with self._changed:
                self.failure = error
                self._changed.notify_all()

    def _follow(self) -> None:
        topic = self.settings.topics.state
        options = SIGNAL_ENDS | {"fetch.wait.max.ms": self._wait_ms}
        with closing(consumer(self.settings, options)) as reader:
            behind = stored_spans(reader, topic)
            self._next = dict.fromkeys(behind, 0)
            reader.assign([TopicPartition(*place, OFFSET_BEGINNING) for place in behind])
            while not self._stopping.is_set():
                messages = polled(reader, 0.1)
                with self._changed:
                    for message in messages:
                        if (error := message.error()) is None:
                            self._assembler.add(as_record(message))
                        elif error.fatal() or error.code() == KafkaError.TOPIC_AUTHORIZATION_FAILED:
                            raise BrokerError(f"cannot read {topic}: {error.str()}")
                        place = place_of(message)
                        if error is None or error.code() == KafkaError._PARTITION_EOF:
                            self._next[place] = (message.offset() or 0) + (error is None)
                        if place in behind and is_last(message, behind[place].stop):
                            del behind[place]
                    self.caught_up = not behind
                    self._changed.notify_all()
