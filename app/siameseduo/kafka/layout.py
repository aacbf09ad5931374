"""How many partitions the models are spread over. The first start fixes that for good."""

import logging
from collections.abc import Iterator

import orjson
from confluent_kafka.admin import AdminClient

from siameseduo.errors import BrokerError
from siameseduo.kafka.clients import partition_numbers, read_topic
from siameseduo.kafka.sending import Outgoing, send_all
from siameseduo.kafka.state import LAYOUT, LOST, Partitioning, Parts, chunks
from siameseduo.kafka.topics import INTERNAL
from siameseduo.settings import Settings
from siameseduo.storage.packing import pack

log = logging.getLogger(__name__)


def settle_layout(admin: AdminClient, settings: Settings, own: Parts) -> int:
    """The count in use, given the state's own parts. Partitions added since are left idle.

    Were the count to change, a model's labels would go to an owner without its state.
    """
    names = [getattr(settings.topics, role) for role in INTERNAL]
    sizes = {name: len(partition_numbers(admin, name)) for name in names}
    if LAYOUT not in own:
        own[LAYOUT] = pack(Partitioning(min(sizes.values())))
        topic, pieces = settings.topics.state, chunks(None, LAYOUT, own[LAYOUT])
        send_all(settings, _lost_models(settings))
        send_all(settings, (Outgoing(topic, **vars(chunk), partition=0) for chunk in pieces))
    count = LAYOUT.read(own[LAYOUT], f"the topic {settings.topics.state}").partitions
    for name, size in sizes.items():
        if size < count:
            raise BrokerError(f"topic {name} has {size} partitions, but the models need {count}")
        if size > count:
            log.warning(
                "topic %s has %d partitions; models stay on the first %d", name, size, count
            )
    return count


def _lost_models(settings: Settings) -> Iterator[Outgoing]:
    """The state is new. So any model that has examples has lost its own."""
    kept = {
        r.key: (r.partition, bool(r.value)) for r in read_topic(settings, settings.topics.examples)
    }
    homes = {orjson.loads(key)[0]: home for key, (home, stands) in kept.items() if key and stands}
    homes.pop(None, None)  # histories and versions
    for model, home in homes.items():
        log.error("model %r has examples and no state: run `siameseduo model rebuild`", model)
        for chunk in chunks(model, LOST, pack({})):
            yield Outgoing(settings.topics.state, **vars(chunk), partition=home)
