"""The repartition agent on real Kafka, with no worker around it."""

import asyncio
import threading
import time
from contextlib import closing, contextmanager

import pytest

from siameseduo.kafka.cluster import clients
from siameseduo.kafka.cluster.repartition import Placement
from siameseduo.kafka.state.follower import StateFollower
from siameseduo.kafka.state.lease import Changes, Lease
from siameseduo.worker.agents import repartition
from siameseduo.worker.agents.repartition import RepartitionAgent
from siameseduo.worker.context import ModelLimit, WorkerContext
from siameseduo.worker.health.metrics import Metrics
from siameseduo.worker.health.probes import Health
from siameseduo.worker.outbox import Outbox
from siameseduo.worker.repartition.progress import WANTED, LeftReadings
from tests.brokers.deployment import eventually
from tests.integration.test_sources import remake

START = 1_700_000_000


class Killed(BaseException):
    pass


class Plant:
    """Plays the score agent's part: it leaves each reading that it sends, and calls the agent."""

    def __init__(self, deployment, follower):
        self.deployment, self.follower, self.settings = deployment, follower, deployment.settings
        self.admin, self.outbox = (
            clients.connect(self.settings),
            Outbox(self.settings, 1, Metrics()),
        )
        self.left = LeftReadings(follower, self.outbox)

    def send(self, seconds):
        """Backwards, over three partitions. The fourth stays idle."""
        for second in reversed(seconds):
            reading = {"source": "pump", "timestamp": START + second, "heat": 20}
            self.deployment.send("readings", [reading], partition=second % 3)
        self.left.add(
            Placement(self.settings).decode(self.deployment.records("readings")).misplaced
        )

    def call(self):
        eventually(lambda: self.left.call_agent({}) or WANTED in self.follower.own)

    def copied(self, at_least):
        def enough():
            readings = Placement(self.settings).decode(self.deployment.records("repartition"))[0]
            return len(readings) >= at_least and [each.time - START for each in readings]

        return eventually(enough)

    @contextmanager
    def agent(self, killed_at=None):
        class Mortal(RepartitionAgent):
            def passing(self, step):
                if step == killed_at:
                    raise Killed

        limit = ModelLimit(self.follower, 1)
        context = WorkerContext(
            self.settings, limit, self.outbox, Metrics(), Health(60), self.admin
        )
        context.settled.set()
        agent = Mortal(context, lambda: True, self.admin, self.follower)
        agent.start()
        try:
            yield agent
        finally:
            agent.stop()
            agent.join()


@pytest.fixture
def plant(deployment):
    with closing(StateFollower(deployment.create_topics().settings)) as follower:
        follower.start()
        yield (plant := Plant(deployment, follower))
        assert asyncio.run(plant.outbox.acknowledged(60))


@pytest.mark.parametrize("step", ["copies written", "copies committed"])
def test_each_record_is_copied_once_and_in_order_through_a_crash(plant, step):
    plant.send(range(9))
    plant.call()
    with plant.agent(killed_at=step) as agent:
        eventually(lambda: isinstance(agent.failure, Killed))
    plant.send(range(9, 18))
    with plant.agent():
        eventually(lambda: not plant.left.first_uncopied({}))
    assert plant.copied(18) == list(range(18))


def test_offsets_and_silence_wait_for_the_copies(plant):
    plant.send(range(9))
    plant.call()
    sent_by, topic = time.time(), plant.settings.topics.readings
    assert plant.left.first_uncopied({}) == {(topic, number): 0 for number in range(3)}
    assert [plant.left.scored_until(time.time()) < sent_by for _ in range(3)] == [True] * 3
    with plant.agent():
        eventually(lambda: plant.left.scored_until(time.time()) > sent_by)
        assert len(plant.deployment.records("repartition")) == 9
    assert plant.left.first_uncopied({}) == {}


def test_it_rests_with_nothing_to_copy_and_wakes_when_called(plant, monkeypatch):
    monkeypatch.setattr(repartition, "REST_AFTER", 0.5)
    with plant.agent():
        for seconds in (range(6), range(6, 12)):
            plant.send(seconds)
            plant.call()
            assert plant.copied(seconds.stop) == list(range(seconds.stop))
            eventually(lambda: WANTED not in plant.follower.own)


def test_a_topic_that_was_made_anew_is_copied_from_its_start(plant):
    plant.send(range(6))
    plant.call()
    with plant.agent():
        plant.copied(6)
    remake(plant.deployment, "readings")
    plant.deployment.producer = clients.producer(plant.settings)
    plant.send(range(6, 18))
    with plant.agent():
        assert plant.copied(18) == list(range(18))


def test_a_new_owner_sees_the_commits_that_an_open_transaction_of_the_agent_hides(plant):
    writer = clients.fencing_producer(plant.settings, "repartition")
    with closing(Lease(plant.settings, 0)) as lease:
        writer.begin_transaction()
        writer.produce(plant.settings.topics.state, b"progress", b"key", 0)
        assert writer.flush(60) == 0
        lease.commit(Changes(), position=7)
    ending = threading.Timer(2, writer.commit_transaction)
    ending.start()
    with closing(Lease(plant.settings, 0)) as lease:
        assert lease.position == 7
    ending.join()
