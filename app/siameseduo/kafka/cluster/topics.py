"""The deployment's topics: how they are made, and what is wrong with ones that exist."""

import logging
import re
import time
from collections.abc import Callable
from dataclasses import dataclass

from confluent_kafka import KafkaError, KafkaException
from confluent_kafka.admin import (  # type: ignore[attr-defined]
    AdminClient,
    ConfigResource,
    NewTopic,
    ResourceType,
)

from siameseduo.errors import BrokerError
from siameseduo.kafka.cluster.clients import (
    RECORD_BYTES,
    TIMEOUT,
    cause_of,
    is_embedded,
    partition_numbers,
)
from siameseduo.settings import Settings

log = logging.getLogger(__name__)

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
# The rest are tuning, which a managed cluster may refuse.
NEEDED = ("cleanup.policy",)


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


def create_topics(
    admin: AdminClient, settings: Settings, warn: Callable[[str], None] = log.warning
) -> list[str]:
    """Make those that are missing, with the broker's own replication factor."""
    names = topic_names(settings)
    existing = admin.list_topics(timeout=TIMEOUT).topics
    missing = [name for name in names.values() if name not in existing]
    if is_embedded(admin):
        for name in missing:
            partition_numbers(admin, name)
    elif missing:
        wanted, problems = plan_topics(admin, settings)
        for problem in problems:
            if problem.fatal:
                raise BrokerError(problem.text)
            warn(problem.text)
        for name, cause in _refusals(admin, wanted, validate_only=False).items():
            raise BrokerError(f"cannot create topic {name}: {cause}")
        deadline = time.monotonic() + TIMEOUT
        while not set(names.values()) <= admin.list_topics(timeout=TIMEOUT).topics.keys():
            if time.monotonic() > deadline:
                raise BrokerError("the new topics have not appeared")
            time.sleep(0.05)
    return missing


def plan_topics(admin: AdminClient, settings: Settings) -> tuple[list[NewTopic], list[Problem]]:
    """The missing topics as the cluster would take them, and what it refuses. Creates nothing."""
    names, existing = topic_names(settings), admin.list_topics(timeout=TIMEOUT).topics
    sizes = [len(existing[names[role]].partitions) for role in INTERNAL if names[role] in existing]
    wanted = {
        name: NewTopic(
            name,
            min(sizes) if sizes and role in INTERNAL else settings.partitions,
            config={key: str(value) for key, value in CONFIGS.get(role, {}).items()},
        )
        for role, name in names.items()
        if name not in existing
    }
    problems: list[Problem] = []
    for name in _refusals(admin, list(wanted.values())):
        wanted[name], found = _without_refused_configs(admin, wanted[name])
        problems += found
    return list(wanted.values()), problems


def _without_refused_configs(admin: AdminClient, topic: NewTopic) -> tuple[NewTopic, list[Problem]]:
    """Each config is tried in turn, since clusters have no one way to say which they refuse."""
    name, kept, problems = topic.topic, dict[str, str](), list[Problem]()

    def refusal(config: dict[str, str]) -> str | None:
        return _refusals(admin, [NewTopic(name, topic.num_partitions, config=config)]).get(name)

    if cause := refusal({}):
        return topic, [Problem(name, f"cannot create topic {name}: {cause}", True)]
    for key, value in (topic.config or {}).items():
        if not (cause := refusal(kept | {key: value})):
            kept[key] = value
        elif key in NEEDED:
            text = f"cannot create topic {name}: it needs {key}={value}, which is refused: {cause}"
            return topic, [Problem(name, text, True)]
        else:
            text = f"topic {name} goes without {key}={value}, which is refused: {cause}"
            problems.append(Problem(name, text, False))
    return NewTopic(name, topic.num_partitions, config=kept), problems


def _refusals(
    admin: AdminClient, topics: list[NewTopic], validate_only: bool = True
) -> dict[str, str]:
    """The cause, for each topic that the cluster will not create."""
    if not topics:
        return {}
    refusals = {}
    futures = admin.create_topics(topics, request_timeout=TIMEOUT, validate_only=validate_only)
    for name, future in futures.items():
        try:
            future.result()
        except KafkaException as error:
            code = error.args[0].code()
            # No answer is no refusal. The client's own errors are negative.
            if code < KafkaError.UNKNOWN or code == KafkaError.REQUEST_TIMED_OUT:
                raise BrokerError(f"cannot create topic {name}: {cause_of(error)}") from error
            if code != KafkaError.TOPIC_ALREADY_EXISTS:
                refusals[name] = cause_of(error)
    return refusals


def topic_problems(admin: AdminClient, settings: Settings) -> list[Problem]:
    names = topic_names(settings)
    existing = admin.list_topics(timeout=TIMEOUT).topics
    advice = dict.fromkeys(settings.input.topics, "create it, or correct the setting input.topics")
    advice = dict.fromkeys(names.values(), "see `siameseduo topics create`") | advice
    problems = [
        Problem(name, f"topic {name} is missing or not allowed: {text}", True)
        for name, text in advice.items()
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
    expires = any(config.get(key, "-1") != "-1" for key in ("retention.ms", "retention.bytes"))
    most_bytes = int(config.get("max.message.bytes", RECORD_BYTES))  # managed clusters hide some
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
            role not in ("readings", "labels") and most_bytes < RECORD_BYTES,
            f"takes only {most_bytes} bytes a record: "
            f"set max.message.bytes to {RECORD_BYTES} or more",
            True,  # one large message would stop every worker that met it
        ),
    ]
    return [Problem(name, f"topic {name} {text}", fatal) for found, text, fatal in checks if found]


def is_readings_topic(settings: Settings, name: str) -> bool:
    """Given a pattern. However wide that is, a worker never reads its own output."""
    if name in settings.topics.model_dump(exclude={"readings"}).values():
        return False
    return name in settings.input.topics or bool(re.fullmatch(settings.input.pattern or "", name))


def readings_topics(admin: AdminClient, settings: Settings) -> list[str]:
    if not settings.input.pattern:
        return settings.input.topics or [settings.topics.readings]
    names = admin.list_topics(timeout=TIMEOUT).topics
    return sorted(name for name in names if is_readings_topic(settings, name))


def readings_partitions(admin: AdminClient, settings: Settings) -> list[tuple[str, int]]:
    names = readings_topics(admin, settings)
    return [(name, number) for name in names for number in partition_numbers(admin, name)]
