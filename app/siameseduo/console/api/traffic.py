"""Lag and dead letters, of all the workers together."""

from contextlib import closing

from confluent_kafka import Consumer
from confluent_kafka.admin import AdminClient

from siameseduo.console.api import replies
from siameseduo.kafka.cluster.clients import as_broker_error, consumer, unread_spans
from siameseduo.kafka.cluster.resending import read_letters, waiting_spans
from siameseduo.kafka.cluster.topics import readings_topics
from siameseduo.messages.records import by_cause
from siameseduo.settings import Settings

_TIMEOUT = 5.0
_LETTERS = 500  # read from each partition
_CAUSES = 20


def traffic(settings: Settings, admin: AdminClient) -> replies.Traffic:
    topics = settings.topics
    with as_broker_error("ask Kafka for offsets"):
        admin.list_topics(topics.labels, timeout=_TIMEOUT)  # fails soon, if it is going to
        roles = {
            "readings": [*readings_topics(admin, settings), topics.repartition],
            "labels": [topics.labels],
            "journal": [topics.journal],
        }
        with closing(consumer(settings)) as group:
            lag = {role: sum(_lag(group, name) for name in names) for role, names in roles.items()}
    waiting = waiting_spans(settings, _TIMEOUT)
    newest = read_letters(settings, {place: span[-_LETTERS:] for place, span in waiting.items()})
    causes = by_cause((letter.original, letter.cause) for letter in newest)
    return replies.Traffic(
        lag=lag,
        dead_letters=[replies.Cause(**group) for group in causes[:_CAUSES]],
        causes=len(causes),
        counted=sum(group["count"] for group in causes),
        more_dead_letters=any(len(span) > _LETTERS for span in waiting.values()),
    )


def _lag(group: Consumer, topic: str) -> int:
    return sum(map(len, unread_spans(group, topic, _TIMEOUT).values()))
