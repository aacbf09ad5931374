"""What an operator should know before a start: connection, rights, topics and their settings."""

import time
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from typing import Literal

from confluent_kafka import KafkaException, TopicCollection
from confluent_kafka.admin import AdminClient

from siameseduo.errors import BrokerError, InputError, UnavailableError
from siameseduo.kafka.cluster.clients import (
    cause_of,
    committed,
    connect,
    consumer,
    is_embedded,
    producer,
)
from siameseduo.kafka.cluster.repartition import Placement
from siameseduo.kafka.cluster.topics import (
    INTERNAL,
    plan_topics,
    readings_partitions,
    readings_topics,
    topic_names,
    topic_problems,
)
from siameseduo.kafka.readings.newest import newest_records
from siameseduo.kafka.state.chunks import LOST, read_state
from siameseduo.kafka.state.heartbeats import is_summarised, running_workers, why_blind
from siameseduo.model.parts import WEIGHTS
from siameseduo.notify.channels import channels_of
from siameseduo.notify.sender import group_of
from siameseduo.settings import Settings
from siameseduo.worker.startup import check_methods

_TIMEOUT = 10
_SAMPLE = 1000  # records
_READ, _WRITE = {"READ"}, {"WRITE"}
_RIGHTS = {"labels": _READ} | dict.fromkeys(("repartition", "sources", *INTERNAL), _READ | _WRITE)


@dataclass(frozen=True)
class CheckResult:
    level: Literal["ok", "warning", "failed"]
    text: str


def findings(settings: Settings) -> list[CheckResult]:
    check_methods(settings)
    channels_of(settings)
    try:
        admin = connect(settings)
    except BrokerError as error:
        return [CheckResult("failed", str(error))]
    found = [CheckResult("ok", f"connected to {settings.broker} ({settings.security.protocol})")]
    existing = admin.list_topics(timeout=_TIMEOUT).topics
    to_create = set(topic_names(settings).values()) - existing.keys()
    problems = topic_problems(admin, settings)
    if settings.create_topics:
        refusals = [] if is_embedded(admin) else plan_topics(admin, settings)[1]
        made = sorted(to_create - {problem.topic for problem in refusals if problem.fatal})
        found += [
            CheckResult("warning", f"topic {n} is missing; a worker creates it") for n in made
        ]
        problems = [problem for problem in problems if problem.topic not in to_create] + refusals
    found += [CheckResult("failed" if each.fatal else "warning", each.text) for each in problems]
    if not is_embedded(admin):
        found += [*_topic_rights(admin, settings, set(existing)), *_other_rights(admin, settings)]
        found += _route_rights(admin, settings, set(existing))
    if all(each.level != "failed" for each in found):
        found += _keys(admin, settings)
    if settings.topics.state in existing and all(each.level != "failed" for each in found):
        found += _blind_models(settings)
    return found


def _keys(admin: AdminClient, settings: Settings) -> Iterator[CheckResult]:
    """Whether the newest readings come to their sources' workers by themselves."""
    sizes = Counter(topic for topic, _ in readings_partitions(admin, settings))
    placement = Placement(settings)
    if len(set(sizes.values())) > 1:
        text = "the input topics have different numbers of partitions, so a source whose keyed "
        yield CheckResult("warning", text + "readings are on several may be split between workers")
    try:
        readings, misplaced, _ = placement.decode(newest_records(settings, [*sizes], _SAMPLE))
    except (BrokerError, UnavailableError) as error:
        yield CheckResult("warning", f"cannot look at the newest readings: {error}")
        return
    if misplaced:
        share = f"{len(misplaced)} of the {len(readings) + len(misplaced)} newest readings"
        how = f"workers bring them into order through {settings.topics.repartition}"
        yield CheckResult("ok", f"{share} are not keyed by their source: {how}")


def _blind_models(settings: Settings) -> Iterator[CheckResult]:
    """By the running workers' settings; if none runs, by these."""
    stored = read_state(settings, wanted=is_summarised)
    workers = running_workers(stored.own, time.time())
    for model, parts in sorted(stored.models.items()):
        try:
            weights = WEIGHTS.one_in(parts)
        except InputError as error:
            yield CheckResult("warning", f"model {model!r} cannot be opened: {error}")
            continue
        for blind in why_blind(model, weights, LOST in parts, workers, settings):
            yield CheckResult("warning", f"model {model!r}: {blind.text}")


def _topic_rights(
    admin: AdminClient, settings: Settings, existing: set[str]
) -> Iterator[CheckResult]:
    needed = {name: _RIGHTS.get(role, _WRITE) for role, name in topic_names(settings).items()}
    needed |= dict.fromkeys(readings_topics(admin, settings), _READ)
    names = [name for name in needed if name in existing]
    if not names:
        return
    described = admin.describe_topics(TopicCollection(names), include_authorized_operations=True)
    for name in names:
        topic = described[name].result(_TIMEOUT)
        granted = {operation.name for operation in topic.authorized_operations}
        if lacking := needed[name] - granted:
            yield CheckResult("failed", f"no right to {' or '.join(sorted(lacking))} topic {name}")
        elif name == settings.topics.journal and "DELETE" not in granted:
            yield CheckResult("warning", f"no right to DELETE on {name}, so it will grow for ever")
        elif name == settings.topics.repartition and "DELETE" not in granted:
            text = f"no right to DELETE on {name}, so its copies stay until they expire"
            yield CheckResult("warning", text)
        elif name == settings.topics.labels and "WRITE" not in granted:
            yield CheckResult(
                "warning", f"no right to WRITE {name}, so the console cannot save labels"
            )
        else:
            copies = min(len(partition.replicas) for partition in topic.partitions)
            shape = f"{len(topic.partitions)} partitions, replication {copies}"
            yield CheckResult("ok", f"topic {name}: {shape}")


def _route_rights(
    admin: AdminClient, settings: Settings, existing: set[str]
) -> Iterator[CheckResult]:
    """Without a route, what is lacking is only worth knowing."""
    events, routes, can_read = settings.topics.events, settings.notify.routes, True
    if events in existing:
        asked = admin.describe_topics(TopicCollection([events]), include_authorized_operations=True)
        can_read = "READ" in {
            each.name for each in asked[events].result(_TIMEOUT).authorized_operations
        }
    if not routes:
        groups = group_of(settings, "*")
        needs = f"; they would need READ on topic {events} and on the groups {groups}"
        yield CheckResult("ok", f"no notification routes are set{needs * (not can_read)}")
    elif not can_read:
        yield CheckResult("failed", f"no right to READ topic {events}, so no route can be sent to")
    for route in routes:
        yield _group_right(admin, settings, group_of(settings, route))


def _await_coordinator(settings: Settings, group: str) -> None:
    """A new cluster makes its coordinators when first asked, and an admin client does not wait."""
    with closing(consumer(settings, {"group.id": group})) as reader, suppress(KafkaException):
        committed(reader, [(settings.topics.labels, 0)], _TIMEOUT)


def _group_right(admin: AdminClient, settings: Settings, name: str) -> CheckResult:
    _await_coordinator(settings, name)
    group = f"consumer group {name}"
    try:
        described = admin.describe_consumer_groups(
            [name], include_authorized_operations=True, request_timeout=_TIMEOUT
        )
        granted = described[name].result().authorized_operations
    except KafkaException as error:
        return CheckResult("failed", f"{group}: {cause_of(error)}")
    # A group that does not exist yet has no list of rights.
    if granted and "READ" not in {operation.name for operation in granted}:
        return CheckResult("failed", f"no right to READ {group}")
    return CheckResult("ok", group)


def _other_rights(admin: AdminClient, settings: Settings) -> Iterator[CheckResult]:
    yield _group_right(admin, settings, settings.name)
    ids = f"transactional ids {settings.name}.*"
    try:
        # An id that no owner uses, so that nobody is fenced.
        producer(settings, {"transactional.id": f"{settings.name}.check"}).init_transactions(30)
        yield CheckResult("ok", ids)
    except KafkaException as error:
        yield CheckResult("failed", f"{ids}: {cause_of(error)}")
