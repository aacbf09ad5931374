"""The deployment's topics: how they are made, and what is wrong with ones that exist."""

import logging
import re
import time
from collections.abc import Callable, Collection, Mapping
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from confluent_kafka import KafkaError, KafkaException, TopicCollection, TopicPartition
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
    Place,
    cause_of,
    is_embedded,
    partition_numbers,
)
from siameseduo.settings import Settings

log = logging.getLogger(__name__)

INTERNAL = ("journal", "state", "examples")
REPLICAS, _BROKERS_DEFAULT = 3, -1
_TRIM_EVERY = 30.0  # seconds
_MINUTE = 60_000
CONFIGS: dict[str, dict[str, object]] = {
    "labels": {"retention.ms": -1},
    # Its owner deletes what it has applied; nothing may be lost before that.
    "journal": {"retention.ms": -1, "segment.bytes": 16 << 20},
    # Workers delete what they have scored.
    "repartition": {"segment.bytes": 64 << 20},
    "state": {
        "cleanup.policy": "compact",
        "segment.ms": 2 * _MINUTE,
        "segment.bytes": 64 << 20,
        # So that nothing is cleaned away from under a reader that stops at the end it first saw.
        "min.compaction.lag.ms": _MINUTE,
        "max.compaction.lag.ms": 5 * _MINUTE,
        "delete.retention.ms": 60 * _MINUTE,
    },
    "sources": {
        "cleanup.policy": "compact",
        "segment.ms": 30 * _MINUTE,
        "segment.bytes": 128 << 20,
        "min.compaction.lag.ms": 10 * _MINUTE,
        "delete.retention.ms": 60 * _MINUTE,
    },
    "examples": {"cleanup.policy": "compact", "min.compaction.lag.ms": _MINUTE},
}
# The rest are tuning, which a managed cluster may refuse.
NEEDED = ("cleanup.policy",)
_KEPT_WHOLE = ("labels", "repartition", "journal", "predictions", "dead_letters")


@dataclass(frozen=True)
class Problem:
    topic: str
    text: str
    fatal: bool


class Trimmer:
    """Deletes records that have been dealt with, now and then. If that fails, they only stay."""

    def __init__(self, admin: AdminClient | None) -> None:
        """With no admin client, as on the embedded broker, it does nothing."""
        self._admin, self._due_at = admin, 0.0
        self._trimmed: dict[Place, int] = {}

    def trim(self, offsets: Mapping[Place, int]) -> None:
        """The records before each offset may go."""
        moved = {place: at for place, at in offsets.items() if at > self._trimmed.get(place, 0)}
        if self._admin is not None and moved and time.monotonic() >= self._due_at:
            self._trimmed, self._due_at = self._trimmed | moved, time.monotonic() + _TRIM_EVERY
            wanted = [TopicPartition(*place, offset) for place, offset in moved.items()]
            for partition, future in self._admin.delete_records(wanted).items():
                future.add_done_callback(partial(self._warn_of_failure, partition.topic))

    @staticmethod
    def _warn_of_failure(topic: str, trimming: Future[object]) -> None:
        if error := trimming.exception():
            log.warning("the topic %s was not trimmed: %s", topic, error)


def topic_names(settings: Settings) -> dict[str, str]:
    """By role. The readings topic is left out where the settings name others to read."""
    names: dict[str, str] = settings.topics.model_dump()
    if settings.input.topics or settings.input.pattern:
        del names["readings"]
    return names


def create_topics(
    admin: AdminClient, settings: Settings, warn: Callable[[str], None] = log.warning
) -> list[str]:
    """Make the topics that are missing, and give their names."""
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
    cluster, wanted = admin.list_topics(timeout=TIMEOUT), {}
    sizes = {name: len(topic.partitions) for name, topic in cluster.topics.items()}
    for role, name in topic_names(settings).items():
        if name not in sizes:
            config = {key: str(value) for key, value in CONFIGS.get(role, {}).items()}
            replicas = _BROKERS_DEFAULT
            if len(cluster.brokers) >= REPLICAS:
                replicas, config["min.insync.replicas"] = REPLICAS, str(REPLICAS - 1)
            count = _partitions_for(role, admin, settings, sizes)
            wanted[name] = NewTopic(name, count, replicas, config=config)
    problems: list[Problem] = []
    for name in _refusals(admin, list(wanted.values())):
        wanted[name], found = _without_refused_configs(admin, wanted[name])
        problems += found
    return list(wanted.values()), problems


def _partitions_for(
    role: str, admin: AdminClient, settings: Settings, sizes: Mapping[str, int]
) -> int:
    """As many as the topics have that this one works with, if any of those exists."""
    if role in INTERNAL:
        names = [getattr(settings.topics, each) for each in INTERNAL]
        return min((sizes[name] for name in names if name in sizes), default=settings.partitions)
    names = readings_topics(admin, settings) if role in ("repartition", "sources") else []
    return max((sizes[name] for name in names if name in sizes), default=settings.partitions)


def _without_refused_configs(admin: AdminClient, topic: NewTopic) -> tuple[NewTopic, list[Problem]]:
    """Each config is tried in turn, since clusters have no one way to say which they refuse."""
    name, kept, problems = topic.topic, dict[str, str](), list[Problem]()

    replicas, wanted = topic.replication_factor, dict(topic.config or {})

    def refusal(config: dict[str, str]) -> str | None:
        trial = NewTopic(name, topic.num_partitions, replicas, config=config)
        return _refusals(admin, [trial]).get(name)

    if replicas != _BROKERS_DEFAULT and (cause := refusal({})):
        text = f"topic {name} goes without {replicas} replicas, which are refused: {cause}"
        problems.append(Problem(name, text, False))
        replicas = _BROKERS_DEFAULT
        wanted.pop("min.insync.replicas")
    if cause := refusal({}):
        return topic, [Problem(name, f"cannot create topic {name}: {cause}", True)]
    for key, value in wanted.items():
        if not (cause := refusal(kept | {key: value})):
            kept[key] = value
        elif key in NEEDED:
            text = f"cannot create topic {name}: it needs {key}={value}, which is refused: {cause}"
            return topic, [Problem(name, text, True)]
        else:
            text = f"topic {name} goes without {key}={value}, which is refused: {cause}"
            problems.append(Problem(name, text, False))
    return NewTopic(name, topic.num_partitions, replicas, config=kept), problems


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
    cluster = admin.list_topics(timeout=TIMEOUT)
    existing = cluster.topics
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
    for name, role in roles.items() if len(cluster.brokers) >= REPLICAS else ():
        copies = min((len(each.replicas) for each in existing[name].partitions.values()), default=0)
        if copies == 1 and role in ("labels", "sources", *INTERNAL):
            text = f"topic {name} has one replica, so a lost disk loses labels: give it {REPLICAS}"
            problems.append(Problem(name, text, False))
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
    compacted = role in ("state", "sources", "examples")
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
            role in _KEPT_WHOLE and "compact" in policy,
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


def readings_partitions(admin: AdminClient, settings: Settings) -> list[Place]:
    """The partitions of those input topics that exist."""
    topics = admin.list_topics(timeout=TIMEOUT).topics
    names = topics.keys() & readings_topics(admin, settings)
    return sorted((name, number) for name in names for number in topics[name].partitions)


def scored_partitions(admin: AdminClient, settings: Settings) -> set[Place]:
    """Those of the input, and of the repartition topic."""
    copies = settings.topics.repartition
    homes = {(copies, number) for number in partition_numbers(admin, copies)}
    return homes.union(readings_partitions(admin, settings))


def topic_ids(admin: AdminClient, names: Collection[str]) -> dict[str, str]:
    """A topic that is deleted and made again has another id. Before Kafka 2.8, all have the same.

    Those that do not exist just now are left out.
    """
    if not names:
        return {}
    ids, wanted = {}, TopicCollection(list(names))
    for name, future in admin.describe_topics(wanted, request_timeout=5).items():
        with suppress(KafkaException):
            ids[name] = str(future.result().topic_id)
    return ids
