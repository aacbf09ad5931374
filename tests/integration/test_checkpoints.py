"""Sources are stored seldom, and what came since is learned again from the readings."""

import re
import time
from itertools import count

import numpy as np
from confluent_kafka.admin import NewPartitions

from siameseduo import ActiveLearner
from siameseduo.kafka.cluster import clients
from siameseduo.kafka.cluster.commits import unstored_spans
from siameseduo.kafka.models.control import Models
from siameseduo.model.files import read_model
from siameseduo.times import format_time
from tests.brokers.deployment import admin_for, eventually

HOSTS = [f"host-{number}" for number in range(8)]
SETTINGS = "stall_timeout = 20\nsession_timeout = 6\npartitions = 2"


class Fleet:
    """Hosts of 30 signals that send once a minute, until about now."""

    def __init__(self, deployment):
        self._deployment, self._steps, self.sent = deployment, count(), []
        self._start = time.time() // 86_400 * 86_400 - 86_400

    def send(self, steps):
        producer = clients.producer(self._deployment.settings)  # which knows of new partitions
        self._deployment.producer, readings = producer, []
        for step in (next(self._steps) for _ in range(steps)):
            for number, host in enumerate(HOSTS):
                values = np.random.default_rng([step, number]).normal(50, 1, 30).round(2).tolist()
                features = {f"s{place}": value for place, value in enumerate(values)}
                readings.append((host, self._start + 60 * step, features))
        self._deployment.send_pairs(
            "readings",
            ((h, {"timestamp": format_time(at), "features": f}) for h, at, f in readings),
        )
        self.sent += readings
        eventually(lambda: sum(span.stop for span in self.spans()) == len(self.sent))

    def spans(self):
        settings = self._deployment.settings
        topic = settings.topics.readings
        numbers = clients.partition_numbers(self._deployment.producer, topic)
        return unstored_spans(settings, [(topic, number) for number in numbers]).values()

    def send_until_unstored(self):
        eventually(lambda: self.send(3) or any(self.spans()))
        return sum(map(len, self.spans()))


def learned(path):
    return {name: start.learned for name, start in read_model(path).warm_starts().items()}


def exported(deployment):
    Models(deployment.settings).export("default", path := deployment.folder / "exported")
    return learned(path)


def undisturbed(fleet, folder):
    learner = ActiveLearner()
    for host, at, features in fleet.sent:
        learner.observe(features, source=host, timestamp=at)
    learner.save(folder / "undisturbed")
    return learned(folder / "undisturbed")


def test_after_a_kill_the_readings_since_are_learned_again_and_say_nothing_twice(deployment):
    worker, fleet = deployment.configure(SETTINGS).create_topics().start_worker(), Fleet(deployment)
    fleet.send(5)
    unstored = fleet.send_until_unstored()
    worker.kill()
    worker = deployment.start_worker()
    eventually(lambda: f"learning again from {unstored} records" in worker.log)
    fleet.send(2)
    deployment.model(readings=len(fleet.sent))  # the owner counts them a moment later
    assert worker.stop() == 0
    assert not any(fleet.spans())
    assert exported(deployment) == undisturbed(fleet, deployment.folder)
    assert len(deployment.messages("predictions")) == len(fleet.sent)
    assert (deployment.model()["readings"], deployment.messages("events")) == (len(fleet.sent), [])


def test_each_worker_restores_only_its_own_and_finds_a_source_that_moves(deployment):
    deployment.configure(SETTINGS).create_topics()
    first, fleet = deployment.start_worker(), Fleet(deployment)
    fleet.send(20)
    second = deployment.start_worker()

    def restored(worker):
        return [0, *map(int, re.findall(r"restored (\d+) sources", worker.log))][-1]

    eventually(lambda: 0 < restored(first) == len(HOSTS) - restored(second) < len(HOSTS))
    more = [worker.log.count("restored") + 1 for worker in (first, second)]
    admin, topic = admin_for(deployment.broker), deployment.topics.readings
    admin.create_partitions([NewPartitions(topic, 3)])[topic].result()
    eventually(
        lambda: all(
            w.log.count("restored") >= n for w, n in zip((first, second), more, strict=True)
        )
    )
    fleet.send(5)
    assert any(record.partition == 2 for record in deployment.records("readings"))
    assert (first.stop(), second.stop()) == (0, 0)
    assert exported(deployment) == undisturbed(fleet, deployment.folder)
