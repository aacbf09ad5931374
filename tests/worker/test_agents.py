"""What the score and label agents count as done, on real Kafka."""

import asyncio
from contextlib import closing

import pytest
from confluent_kafka.admin import AlterConfigOpType, ConfigEntry, ConfigResource, ResourceType

from siameseduo.errors import BrokerError
from siameseduo.isolation import isolate
from siameseduo.kafka.cluster import clients
from siameseduo.kafka.state import journal
from siameseduo.kafka.state.follower import StateFollower
from siameseduo.worker.agents.label import LabelAgent
from siameseduo.worker.faust_internals import Fetched
from siameseduo.worker.health.metrics import Metrics
from siameseduo.worker.outbox import Outbox
from tests.brokers.deployment import eventually


def refuse_writes(deployment, role):
    admin, size = clients.connect(deployment.settings), "max.message.bytes"
    entry = ConfigEntry(size, "1", incremental_operation=AlterConfigOpType.SET)
    name = getattr(deployment.topics, role)
    topic = ConfigResource(ResourceType.TOPIC, name, incremental_configs=[entry])
    admin.incremental_alter_configs([topic])[topic].result()
    eventually(lambda: admin.describe_configs([topic])[topic].result()[size].value == "1")


def unread_readings(deployment):
    with closing(clients.consumer(deployment.settings)) as group:
        return sum(map(len, clients.unread_spans(group, deployment.topics.readings).values()))


@pytest.mark.parametrize("refusing", ["predictions", "repartition"])
def test_no_offset_is_committed_until_the_broker_has_what_came_of_it(deployment, refusing):
    def send(key):
        deployment.send("readings", [{"source": "pump", "heat": n} for n in range(5)], key)

    deployment.configure("silent_after = 600\npartitions = 1\nstall_timeout = 10").create_topics()
    worker = deployment.start_worker()
    send("pump")
    eventually(lambda: unread_readings(deployment) == 0)
    refuse_writes(deployment, refusing)
    send(None if refusing == "repartition" else "pump")
    assert worker.process.wait(90) != 0
    assert unread_readings(deployment) == 5


def test_labels_count_as_handled_one_by_one_until_a_rebalance(deployment):
    class Interrupting(Outbox):
        def journal(self, *entry):
            handled_by_then.append(dict(agent.handled))
            if len(handled_by_then) == 3:
                agent.interrupt()
            return super().journal(*entry)

    settings, handled_by_then = deployment.create_topics().settings, []
    deployment.send("labels", [{"label": "hot", "features": {"temp": 1}}] * 9, partition=0)
    outbox, place = Interrupting(settings, 1, Metrics()), (deployment.topics.labels, 0)
    agent = LabelAgent(settings, clients.connect(settings), StateFollower(settings), outbox)

    asyncio.run(agent.handle(Fetched({place: deployment.records("labels")})))
    assert (handled_by_then, agent.handled) == ([{}, {place: 1}, {place: 2}], {})
    assert asyncio.run(outbox.acknowledged(60))
    assert [journal.read_entry(r).record.offset for r in deployment.records("journal")] == [0, 1, 2]


def test_a_refusal_by_the_broker_is_no_records_fault():
    def refused(items):
        raise BrokerError("not allowed")

    with pytest.raises(BrokerError):
        isolate(refused, range(9))
