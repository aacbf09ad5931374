"""Lag and dead letters, of all the workers together."""

from contextlib import closing

from confluent_kafka import Consumer, KafkaException, TopicPartition
from confluent_kafka.admin import AdminClient

from siameseduo.console import replies
from siameseduo.errors import BrokerError
from siameseduo.kafka.clients import cause_of, consumer, offset_range, partition_numbers, read_topic
from siameseduo.kafka.dead_letters import PREFIX
from siameseduo.kafka.topics import readings_topics
from siameseduo.messages.records import Record, Refusal
from siameseduo.model.inspection import by_cause
from siameseduo.settings import Settings

_TIMEOUT = 5.0
_LETTERS = 500  # read from each partition
_CAUSES = 20


def traffic(settings: Settings, admin: AdminClient) -> replies.Traffic:
    topics = settings.topics
    try:
        admin.list_topics(topics.labels, timeout=_TIMEOUT)  # fails soon, if it is going to
        roles = {
            "readings": readings_topics(admin, settings),
            "labels": [topics.labels],
            "journal": [topics.journal],
        }
        with closing(consumer(settings)) as group:
            lag = {
                role: sum(len(span) for name in names for span in _unread(group, name).values())
                for role, names in roles.items()
            }
        # The group whose offsets `dead-letters resend` moves.
        with closing(consumer(settings, {"group.id": f"{settings.name}.dead-letters"})) as group:
            waiting = _unread(group, topics.dead_letters)
    except KafkaException as error:
        raise BrokerError(f"cannot ask Kafka for offsets: {cause_of(error)}") from error
    starts = {number: span[-_LETTERS:].start for number, span in waiting.items() if span}
    letters = read_topic(settings, topics.dead_letters, starts, starts) if starts else ()
    refusals = filter(None, map(_refusal, letters))
    return replies.Traffic(
        lag=lag,
        dead_letters=[replies.Cause(**group) for group in by_cause(refusals)[:_CAUSES]],
        more_dead_letters=any(len(span) > _LETTERS for span in waiting.values()),
    )


def _unread(group: Consumer, topic: str) -> dict[int, range]:
    """For each partition, the offsets past the group's."""
    places = [TopicPartition(topic, number) for number in partition_numbers(group, topic)]
    unread = {}
    for place in group.committed(places, _TIMEOUT):
        first, end = offset_range(group, topic, place.partition)
        unread[place.partition] = range(max(first, place.offset), end)
    return unread


def _refusal(letter: Record) -> Refusal | None:
    headers = {name: (value or b"").decode(errors="replace") for name, value in letter.headers}
    try:
        topic, partition, offset, cause = (
            headers[PREFIX + name] for name in ("topic", "partition", "offset", "exception.message")
        )
        return Record(topic, int(partition), int(offset), 0, None, None, ()), cause
    except (KeyError, ValueError):
        return None
