"""How far the dead letters have been dealt with. Kafka forgets a group's offsets after a week."""

from collections.abc import Mapping

from confluent_kafka.admin import AdminClient
from msgspec import Struct

from siameseduo.kafka.cluster.clients import TIMEOUT, is_embedded
from siameseduo.kafka.cluster.topics import topic_ids
from siameseduo.kafka.state.chunks import Parts, read_state, store_own
from siameseduo.settings import Settings
from siameseduo.storage.parts import Part


class _Resent(Struct):
    topic_id: str  # since a topic that is made again starts its offsets again
    ends: list[tuple[int, int]]


RESENT = Part("resent", _Resent)


def resent_until(
    admin: AdminClient, settings: Settings, own: Parts | None = None
) -> dict[int, int]:
    """By partition, the offset after the last letter that was dealt with.

    `own` are the parts that belong to no model, from a caller that follows the state.
    """
    if own is None and settings.topics.state in admin.list_topics(timeout=TIMEOUT).topics:
        own = read_state(settings, [0], lambda part: part == RESENT).own
    resent = RESENT.one_in(own or {})
    return dict(resent.ends) if resent and resent.topic_id == _topic_id(admin, settings) else {}


def store_resent(admin: AdminClient, settings: Settings, ends: Mapping[int, int]) -> None:
    store_own(settings, RESENT, _Resent(_topic_id(admin, settings), list(ends.items())))


def _topic_id(admin: AdminClient, settings: Settings) -> str:
    topic = settings.topics.dead_letters
    return "" if is_embedded(admin) else topic_ids(admin, [topic]).get(topic, "")
