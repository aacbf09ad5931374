"""The deployment's topics: how they are made, and what is wrong with ones that exist."""

import re
import time
from dataclasses import dataclass

from confluent_kafka import KafkaError, KafkaException
from confluent_kafka.admin import (  # type: ignore[attr-defined]
    AdminClient,
    ConfigResource,
    NewTopic,
    ResourceType,
)

from siameseduo.errors import BrokerError
from siameseduo.kafka.clients import RECORD_BYTES, TIMEOUT, cause_of, is_embedded, partition_numbers
from siameseduo.settings import Settings

INTERNAL = ("journal", "state", "examples")
_MINUTE = 60_000
CONFIGS: dict[str, dict[str, object]] = {
    "labels": {"retention.ms": -1},
    # Its owner deletes what it has applied; nothing may be lost before that.
    "journal": {"retention.ms": -1, "segment.bytes": 16 << 20},
    "state": {
        "cleanup.policy": "compact",
        "segment.ms": 2 * _MINUTE,
        "segment.bytes": 64 << 20,
        # So that nothing is cleaned away from under a reader that stops at the end it first saw.
        "min.compaction.lag.ms": _MINUTE,
        "max.compaction.lag.ms": 5 * _MINUTE,
        "delete.retention.ms": 60 * _MINUTE,
    },
    "examples": {"cleanup.policy": "compact", "min.compaction.lag.ms": _MINUTE},
}


@dataclass(frozen=True)
class Problem:
    topic: str
    text: str
    fatal: bool


def topic_names(settings: Settings) -> dict[str, str]:
    """By role. The readings topic is left out where the settings name others to read."""
    names: dict[str, str] = settings.topics.model_dump()
    if settings.input.topics or settings.input.pattern:
        del names["readings"]
    return names


def create_topics(admin: AdminClient, settings: Settings) -> list[str]:
    """Make those that are missing, with the broker's own replication factor."""
    names = topic_names(settings)
    existing = admin.list_topics(timeout=TIMEOUT).topics
    missing = {role: name for role, name in names.items() if name not in existing}
    if is_embedded(admin):
        for name in missing.values():
            partition_numbers(admin, name)
    elif missing:
        sizes = [len(existing[names[role]].partitions) for role in INTERNAL if role not in missing]
        wanted = [
            NewTopic(
                name,
                min(sizes) if sizes and role in INTERNAL else settings.partitions,
                config={key: str(value) for key, value in CONFIGS.get(role, {}).items()},
            )
            for role, name in missing.items()
        ]
        for name, future in admin.create_topics(wanted, request_timeout=TIMEOUT).items():
            try:
                future.result()
            except KafkaException as error:
                if error.args[0].code() != KafkaError.TOPIC_ALREADY_EXISTS:
                    raise BrokerError(f"cannot create topic {name}: {cause_of(error)}") from error
        deadline = time.monotonic() + TIMEOUT
        while not set(names.values()) <= admin.list_topics(timeout=TIMEOUT).topics.keys():
            if time.monotonic() > deadline:
                raise BrokerError("the new topics have not appeared")
            time.sleep(0.05)
    return list(missing.values())


def topic_problems(admin: AdminClient, settings: Settings) -> list[Problem]:
    names = topic_names(settings)
    existing = admin.list_topics(timeout=TIMEOUT).topics
    problems = [
        Problem(
            name, f"topic {name} is missing or not allowed: see `siameseduo topics create`", True
        )
        for name in [*names.values(), *settings.input.topics]
        if name not in existing
    ]
    roles = {name: role for role, name in names.items() if name in existing}
    if not roles or is_embedded(admin):
        return problems
    resources = [ConfigResource(ResourceType.TOPIC, name) for name in roles]
    for resource, future in admin.describe_configs(resources, request_timeout=TIMEOUT).items():
        try:
            config = {key: entry.value for key, entry in future.result().items()}
        except KafkaException as error:
            text = f"cannot check the settings of {resource.name}: {cause_of(error)}"
            problems.append(Problem(resource.name, text, False))
        else:
            problems += _config_problems(roles[resource.name], resource.name, config)
    return problems


def _config_problems(role: str, name: str, config: dict[str, str]) -> list[Problem]:
    policy = config["cleanup.policy"]
    compacted = role in ("state", "examples")
    expires = config["retention.ms"] != "-1" or config["retention.bytes"] != "-1"
    checks = [
        (
            compacted and policy != "compact",
            f"is not compacted alone (cleanup.policy={policy}), so it would lose what it stores: "
            "set cleanup.policy=compact",
            True,
        ),
        (
            role in ("labels", "journal", "predictions", "dead_letters") and "compact" in policy,
            "is compacted, so it would drop or refuse records: set cleanup.policy=delete",
            role != "labels",
        ),
        (
            role in ("labels", "journal") and expires,
            "expires, so labels are lost if no worker runs for that long: "
            "set retention.ms and retention.bytes to -1",
            False,
        ),
        (
            role not in ("readings", "labels") and int(config["max.message.bytes"]) < RECORD_BYTES,
            f"takes only {config['max.message.bytes']} bytes a record: "
            f"set max.message.bytes to {RECORD_BYTES} or more",
            True,  # one large message would stop every worker that met it
        ),
    ]
    return [Problem(name, f"topic {name} {text}", fatal) for found, text, fatal in checks if found]


def readings_topics(admin: AdminClient, settings: Settings) -> list[str]:
    chosen, own = settings.input, settings.topics.model_dump(exclude={"readings"}).values()
    if not chosen.pattern:
        return chosen.topics or [settings.topics.readings]
    others = admin.list_topics(timeout=TIMEOUT).topics.keys() - own
    return sorted(n for n in others if n in chosen.topics or re.fullmatch(chosen.pattern, n))


def readings_partitions(admin: AdminClient, settings: Settings) -> list[tuple[str, int]]:
    names = readings_topics(admin, settings)
    return [(name, number) for name in names for number in partition_numbers(admin, name)]
