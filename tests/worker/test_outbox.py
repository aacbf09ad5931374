import asyncio
import signal

from siameseduo.kafka.cluster.clients import read_topic
from siameseduo.kafka.cluster.topics import create_topics
from siameseduo.worker import outbox as module
from siameseduo.worker.health.metrics import Metrics
from siameseduo.worker.outbox import Outbox
from tests.brokers.deployment import Deployment


def test_sending_never_waits_for_the_broker_and_room_does(own_kafka, tmp_path):
    with own_kafka(tmp_path) as broker:
        settings = Deployment(broker.address, tmp_path, "partitions = 1").settings
        create_topics(broker.admin(), settings)
        outbox, topic = Outbox(settings, 1, Metrics()), settings.topics.predictions
        value = b"x" * 900_000
        keys = [b"%d" % n for n in range(module.MOST_WAITING_BYTES // len(value) + 5)]

        async def scenario():
            await outbox.room()
            broker.process.send_signal(signal.SIGSTOP)
            assert all(outbox.send(topic, value, key) for key in keys)
            waiting = asyncio.create_task(outbox.room())
            assert not await outbox.acknowledged(0.1)
            assert not waiting.done()
            broker.process.send_signal(signal.SIGCONT)
            await waiting

        asyncio.run(scenario())
        assert [record.key for record in read_topic(settings, topic)] == keys
