"""Lag and dead letters, of all the workers together."""

from collections.abc import Iterator
from contextlib import closing

from confluent_kafka import Consumer
from confluent_kafka.admin import AdminClient

from siameseduo.console.api import replies
from siameseduo.kafka.cluster.clients import (
    Place,
    as_broker_error,
    consumer,
    stored_spans,
    unread_spans,
)
from siameseduo.kafka.cluster.resending import read_letters, waiting_spans
from siameseduo.kafka.cluster.topics import readings_topics
from siameseduo.kafka.state.follower import StateFollower
from siameseduo.kafka.state.resent import resent_until
from siameseduo.learning.method import State
from siameseduo.messages.records import by_cause, kind_of_cause
from siameseduo.settings import Settings
from siameseduo.times import format_time

_TIMEOUT = 5.0
_BLOCK, _BLOCKS_AT_ONCE = 5000, 8  # of dead letters
_CAUSES = 20


class Traffic:
    """Counts every dead letter that waits, in blocks, so that each is read about once."""

    def __init__(self, settings: Settings, admin: AdminClient, follower: StateFollower) -> None:
        self._settings, self._admin, self._follower = settings, admin, follower
        # Each block's causes, and the time of its last letter.
        self._counted: dict[tuple[Place, range], tuple[list[State], float]] = {}

    def show(self) -> replies.Traffic:
        lag, stored = self._offsets()
        uncounted, causes = self._count_more(), dict[str, State]()
        in_order = sorted(self._counted, key=lambda block: block[1].start)
        for group in (group for block in in_order for group in self._counted[block][0]):
            whole = causes.setdefault(kind_of_cause(group["cause"]), group | {"count": 0})
            whole["count"] += group["count"]
            if group.get("varies") or group["cause"] != whole["cause"]:
                whole["varies"] = True
        commonest = sorted(causes.values(), key=lambda group: -group["count"])
        last = max((time for _, time in self._counted.values()), default=0)
        return replies.Traffic(
            lag=lag,
            readings=stored,
            dead_letters=[replies.Cause(**group) for group in commonest[:_CAUSES]],
            causes=len(causes),
            counted=sum(group["count"] for group in commonest),
            more_dead_letters=uncounted > 0,
            uncounted=uncounted,
            last_refused_at=format_time(last) if last else None,
        )

    def _offsets(self) -> tuple[dict[str, int], int]:
        """The lag by role, and how many records the readings' topics hold."""
        settings, topics = self._settings, self._settings.topics
        with as_broker_error("ask Kafka for offsets"):
            self._admin.list_topics(topics.labels, timeout=_TIMEOUT)  # fails soon, if it will
            inputs = readings_topics(self._admin, settings)
            roles = {
                "readings": [*inputs, topics.repartition],
                "labels": [topics.labels],
                "journal": [topics.journal],
            }
            with closing(consumer(settings)) as group:
                lag = {role: sum(_lag(group, n) for n in names) for role, names in roles.items()}
                spans = [span for name in inputs for span in stored_spans(group, name).values()]
        return lag, sum(map(len, spans))

    def _count_more(self) -> int:
        """Count the newest few blocks that have not been. Gives how many letters are left."""
        with as_broker_error("ask Kafka for its topics"):
            done = resent_until(self._admin, self._settings, self._follower.own)
        waiting = waiting_spans(self._settings, _TIMEOUT, done)
        blocks = [(place, block) for place, span in waiting.items() for block in _blocks(span)]
        self._counted = {each: self._counted[each] for each in blocks if each in self._counted}
        new = [each for each in blocks if each not in self._counted]
        new.sort(key=lambda each: waiting[each[0]].stop - each[1].stop)
        for place, block in new[: max(_BLOCKS_AT_ONCE, len(waiting))]:
            letters = list(read_letters(self._settings, {place: block}))
            causes = by_cause((letter.original, letter.cause) for letter in letters)
            last = max((letter.stored.timestamp / 1000 for letter in letters), default=0)
            self._counted[place, block] = causes, last
        return sum(len(each[1]) for each in new if each not in self._counted)


def _blocks(span: range) -> Iterator[range]:
    """Their edges stay put as the span grows or expires."""
    for start in range(span.start - span.start % _BLOCK, span.stop, _BLOCK):
        if block := range(max(start, span.start), min(start + _BLOCK, span.stop)):
            yield block


def _lag(group: Consumer, topic: str) -> int:
    return sum(map(len, unread_spans(group, topic, _TIMEOUT).values()))
