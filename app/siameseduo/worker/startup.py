"""What is settled with the cluster before the worker joins its group."""

import logging
from contextlib import closing

from confluent_kafka import KafkaException, TopicPartition
from confluent_kafka.admin import AdminClient

from siameseduo.errors import BrokerError
from siameseduo.kafka.cluster.clients import consumer, spans_at_first_start
from siameseduo.kafka.cluster.topics import create_topics, readings_partitions, topic_problems
from siameseduo.messages.records import Reading
from siameseduo.model.methods import method_for
from siameseduo.monitor.monitor import Monitor
from siameseduo.settings import Settings
from siameseduo.settings.model import ModelSettings
from siameseduo.times import DAY

log = logging.getLogger(__name__)


def check_methods(settings: Settings) -> None:
    """A mistake in a model's settings shows now, not at its first reading."""
    for name in ("", *settings.models):
        method_for(settings.for_model(name))


def compile_checks(settings: Settings) -> None:
    """Now, since at the first reading it would hold up the event loop."""
    for own in map(settings.for_model, ("", *settings.models)):
        if own.checks_signals("source"):
            plain = ModelSettings(
                **own.model_dump(include={"detect", "rules", "derived", "frozen_after"})
            )
            times = (DAY - 30.0, DAY - 10.0, DAY + 10.0)  # a day's end has kernels of its own
            readings = [Reading("", "", "source", time, {"signal": time}) for time in times]
            Monitor(plain, lambda part: None).observe(readings, 2.0 * DAY, [])


def prepare_topics(admin: AdminClient, settings: Settings) -> None:
    if settings.create_topics and (created := create_topics(admin, settings)):
        log.info("created %s", ", ".join(created))
    problems = topic_problems(admin, settings)
    if fatal := [problem.text for problem in problems if problem.fatal]:
        raise BrokerError("; ".join(fatal))
    for problem in problems:
        log.warning(problem.text)


def skip_old_readings(admin: AdminClient, settings: Settings) -> None:
    """On the group's first start only, so that no later start or new partition skips any."""
    with closing(consumer(settings)) as reader:
        if not (spans := spans_at_first_start(reader, readings_partitions(admin, settings))):
            return
        ends = [TopicPartition(*place, span.stop) for place, span in spans.items()]
        try:
            reader.commit(offsets=ends, asynchronous=False)
        except KafkaException as error:
            log.info("another worker has set the starting offsets: %s", error)
