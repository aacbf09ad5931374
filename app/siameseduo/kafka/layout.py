"""How many partitions the models are spread over. The first start fixes that for good."""

import logging

from confluent_kafka.admin import AdminClient

from siameseduo.errors import BrokerError
from siameseduo.kafka.clients import partition_numbers
from siameseduo.kafka.sending import Outgoing, send_all
from siameseduo.kafka.state import LAYOUT, Parts, chunks
from siameseduo.kafka.topics import INTERNAL
from siameseduo.model.storage import pack, unpack
from siameseduo.settings import Settings

log = logging.getLogger(__name__)


def settle_layout(admin: AdminClient, settings: Settings, own: Parts) -> int:
    """The count in use, given the state's own parts. Partitions added since are left idle.

    Were the count to change, a model's labels would go to an owner without its state.
    """
    names = [getattr(settings.topics, role) for role in INTERNAL]
    sizes = {name: len(partition_numbers(admin, name)) for name in names}
    if LAYOUT not in own:
        own[LAYOUT] = pack({"partitions": min(sizes.values())})
        topic, pieces = settings.topics.state, chunks(None, LAYOUT, own[LAYOUT])
        send_all(settings, (Outgoing(topic, **vars(chunk), partition=0) for chunk in pieces))
    count: int = unpack(own[LAYOUT], f"the topic {settings.topics.state}")["partitions"]
    for name, size in sizes.items():
        if size < count:
            raise BrokerError(f"topic {name} has {size} partitions, but the models need {count}")
        if size > count:
            log.warning(
                "topic %s has %d partitions; models stay on the first %d", name, size, count
            )
    return count
