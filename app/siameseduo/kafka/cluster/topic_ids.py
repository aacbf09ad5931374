"""A topic that is deleted and made again has the same name and another id."""

from collections.abc import Collection
from contextlib import suppress

from confluent_kafka import KafkaException, TopicCollection
from confluent_kafka.admin import AdminClient

_TIMEOUT = 5


def topic_ids(admin: AdminClient, names: Collection[str]) -> dict[str, str]:
    """Of those that exist just now. Before Kafka 2.8, all have the same."""
    if not names:
        return {}
    ids, wanted = {}, TopicCollection(list(names))
    for name, future in admin.describe_topics(wanted, request_timeout=_TIMEOUT).items():
        with suppress(KafkaException):
            ids[name] = str(future.result().topic_id)
    return ids
