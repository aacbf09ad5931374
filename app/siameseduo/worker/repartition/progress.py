"""How far the repartition agent has got, and what the score agents must wait for because of it."""

import time
from collections.abc import Iterable, Mapping
from math import inf

from msgspec import Struct

from siameseduo.kafka.cluster.clients import Place
from siameseduo.kafka.state.follower import StateFollower
from siameseduo.messages.records import Reading
from siameseduo.storage.packing import pack
from siameseduo.storage.parts import Part
from siameseduo.worker.outbox import Outbox


class Position(Struct, array_like=True):
    """The agent's place in one partition of the input."""

    topic: str
    partition: int
    topic_id: str
    offset: int  # all before it has been copied
    ahead: list[int] = []  # later offsets that have been too


class Progress(Struct):
    positions: list[Position] = []
    until: float = 0.0  # all that the input held at this time has been copied

    def standing(self, topic_ids: Mapping[str, str]) -> dict[Place, Position]:
        """Without the positions in topics that have since been made anew."""
        return {
            (each.topic, each.partition): each
            for each in self.positions
            if topic_ids.get(each.topic, each.topic_id) == each.topic_id
        }


# Parts of the deployment's own state. The agent runs for as long as the second one exists.
PROGRESS, WANTED = Part("repartition", Progress), "repartition wanted"


class LeftReadings:
    """The misplaced readings that this worker has left to the repartition agent.

    The worker wakes the agent, and commits no offset past a reading that has not been copied. So
    the group's offsets are always a safe place for the agent to start.
    """

    def __init__(self, follower: StateFollower, outbox: Outbox) -> None:
        self._follower, self._outbox = follower, outbox
        self._spans: dict[Place, tuple[int, int]] = {}  # the first and the last offset
        self._awaited = self._scored_until = (
            -inf,
            -inf,
        )  # a `Progress.until`, and when it was seen
        self._next_call = -inf

    def add(self, misplaced: Iterable[Reading]) -> None:
        spans = self._spans
        for record in filter(None, (reading.record for reading in misplaced)):
            place, offset = (record.topic, record.partition), record.offset
            first, last = spans.get(place, (offset, offset))
            spans[place] = min(first, offset), max(last, offset)

    def drop(self, place: Place) -> None:
        self._spans.pop(place, None)

    def clear(self) -> None:
        self._spans.clear()

    def call_agent(self, topic_ids: Mapping[str, str]) -> None:
        """If it rests while readings wait for it."""
        if self._spans and WANTED not in self._follower.own and time.monotonic() > self._next_call:
            self._next_call = time.monotonic() + 1
            if self.first_uncopied(topic_ids):
                self._outbox.state(WANTED, pack({}))

    def first_uncopied(self, topic_ids: Mapping[str, str]) -> dict[Place, int]:
        """The offset, for each partition that has such a reading."""
        positions = self._progress().standing(topic_ids) if self._spans else {}
        for place in self._spans.keys() & positions.keys():
            first, last = self._spans.pop(place)
            if positions[place].offset <= last:
                self._spans[place] = max(first, positions[place].offset), last
        return {place: first for place, (first, _) in self._spans.items()}

    def scored_until(self, fetched_until: float) -> float:
        """The time before which no reading waits for this worker, with the agent or anywhere.

        `fetched_until` is that time for the worker's own partitions. The agent's progress counts
        once those have been read past the moment at which it was seen.
        """
        if WANTED not in self._follower.own:
            return fetched_until
        if fetched_until >= self._awaited[1]:
            self._scored_until, self._awaited = self._awaited, (self._progress().until, time.time())
        return min(fetched_until, self._scored_until[0])

    def _progress(self) -> Progress:
        return PROGRESS.one_in(self._follower.own) or Progress()
