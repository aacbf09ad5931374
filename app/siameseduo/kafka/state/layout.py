"""How many partitions the models are spread over, and which stored format the deployment has.

The layout is a part of the state, packed in the format of the release that last served it. Every
worker reads it as it starts, so one of an earlier release refuses to go on.
"""

import logging
from collections.abc import Iterator

import orjson
from confluent_kafka.admin import AdminClient

from siameseduo.errors import BrokerError
from siameseduo.kafka.cluster.clients import TIMEOUT, as_broker_error, partition_numbers, read_topic
from siameseduo.kafka.cluster.sending import Outgoing, send_all
from siameseduo.kafka.cluster.topics import INTERNAL
from siameseduo.kafka.state.chunks import LAYOUT, LOST, Partitioning, Parts, chunks
from siameseduo.settings import Settings
from siameseduo.storage.packing import FORMAT, pack, unpack_with_format

log = logging.getLogger(__name__)

ASSIGNOR = f"siameseduo-{FORMAT}"  # the name by which the group knows this format's workers


def settle_layout(admin: AdminClient, settings: Settings, own: Parts) -> int:
    """The count in use, given the state's own parts. Partitions added since are left idle.

    Were the count to change, a model's labels would go to an owner without its state.
    """
    names = [getattr(settings.topics, role) for role in INTERNAL]
    sizes = {name: len(partition_numbers(admin, name)) for name in names}
    if LAYOUT not in own:
        send_all(settings, _lost_models(settings))
        _write(settings, own, min(sizes.values()))
    count = LAYOUT.read(own[LAYOUT], f"the topic {settings.topics.state}").partitions
    for name, size in sizes.items():
        if size < count:
            raise BrokerError(f"topic {name} has {size} partitions, but the models need {count}")
        if size > count:
            log.warning(
                "topic %s has %d partitions; models stay on the first %d", name, size, count
            )
    return count


def claim_format(admin: AdminClient, settings: Settings, own: Parts) -> None:
    """Before anything is written in today's format: keep earlier releases out from now on."""
    if unpack_with_format(own[LAYOUT], "the layout")[1] == FORMAT:
        return
    with as_broker_error(f"look up the group {settings.name}"):
        groups = admin.describe_consumer_groups([settings.name], request_timeout=TIMEOUT)
        group = groups[settings.name].result()
    if group.members and group.partition_assignor != ASSIGNOR:
        raise BrokerError("stop the workers of the earlier release first")
    _write(settings, own, LAYOUT.read(own[LAYOUT]).partitions)


def _write(settings: Settings, own: Parts, partitions: int) -> None:
    data, topic = pack(Partitioning(partitions)), settings.topics.state
    send_all(
        settings, (Outgoing(topic, **vars(c), partition=0) for c in chunks(None, LAYOUT, data))
    )
    own[LAYOUT] = data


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
