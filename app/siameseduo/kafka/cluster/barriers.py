"""Where in a backlog partitions were added, so that workers can pass that point together.

Keys move there. A worker that ran ahead would read a source's newer readings before another worker
had read its older ones, and would not find its state.
"""

from collections.abc import Iterable, Mapping
from contextlib import closing

from confluent_kafka import Consumer, TopicPartition

from siameseduo.kafka.cluster.clients import (
    SIGNAL_ENDS,
    TIMEOUT,
    Place,
    consumer,
    read_spans,
    stored_spans,
    unread_spans,
)
from siameseduo.settings import Settings

# For each partition, the offset that no worker passes until all have committed theirs.
Barrier = Mapping[Place, int]
# Keys move among the old partitions just before a new one has its first record.
_EARLIER = 20


def barriers(settings: Settings, topics: Iterable[str]) -> list[Barrier]:
    with closing(consumer(settings, SIGNAL_ENDS)) as reader:
        return [barrier for topic in topics for barrier in _of_topic(reader, topic)]


def not_reached(settings: Settings, standing: list[Barrier]) -> list[Barrier]:
    with closing(consumer(settings)) as reader:
        topics = {topic for barrier in standing for topic, _ in barrier}
        unread = {p: span for topic in topics for p, span in unread_spans(reader, topic).items()}
    return [b for b in standing if any(unread[p] and unread[p].start < at for p, at in b.items())]


def _of_topic(reader: Consumer, topic: str) -> list[Barrier]:
    unread = unread_spans(reader, topic)
    if not any(span and span.start == 0 for span in unread.values()):
        return []
    heads = {place: span[:100] for place, span in stored_spans(reader, topic).items()}
    firsts: dict[int, int] = {}
    for records in read_spans(reader, heads):
        for record in (each for each in records if each.key):  # without keys, nothing moves
            firsts.setdefault(record.partition, record.timestamp)
    # New partitions have the highest numbers, and begin later than all the old ones.
    stamps = [firsts[number] for number in sorted(firsts)]
    splits = [(min(stamps[n:]) - max(stamps[:n]), min(stamps[n:])) for n in range(1, len(stamps))]
    pause, added = max(splits, default=(0, 0))
    if pause <= 0:
        return []
    found = reader.offsets_for_times([TopicPartition(*place, added) for place in unread], TIMEOUT)
    exact = {
        (topic, each.partition): each.offset
        if each.offset >= 0
        else unread[topic, each.partition].stop
        for each in found
    }
    earlier = {place: offset - _EARLIER for place, offset in exact.items()}
    if not any(span and span.start < earlier[place] for place, span in unread.items()):
        return []
    return [earlier, exact]
