"""What a worker says of records that it has not handled, and of a model's first event."""

import json

from confluent_kafka import TopicPartition

from siameseduo.kafka.cluster import clients
from tests.brokers.deployment import eventually
from tests.integration.plant import readings, starters
from tests.messages.producers import RegistryServer, avro_record

LAG, EXPIRED = 'lag_records{topic="readings"}', 'expired_records_total{topic="readings"}'


def committed(deployment):
    reader = clients.consumer(deployment.settings)
    return reader.committed([TopicPartition(deployment.topics.readings, 0)], 30)[0].offset


def send_in_a_transaction(deployment, messages):
    writer = clients.producer(deployment.settings, {"transactional.id": deployment.name})
    writer.init_transactions(30)
    writer.begin_transaction()
    for message in messages:
        writer.produce(deployment.topics.readings, json.dumps(message))
    writer.commit_transaction(30)


def test_the_lag_counts_all_that_waits_while_scoring_is_stopped_and_no_marker(deployment):
    with RegistryServer() as registry:
        deployment.configure(f'partitions = 1\n[input.registry]\nurl = "{registry.url}"')
        value = registry.serialize(avro_record(temp="double", rpm="double"), {"temp": 1, "rpm": 2})
        worker = deployment.start_worker().ready()
        registry.status = 503
        deployment.send("readings", [value])
        eventually(lambda: worker.metric(LAG) == 1)
        for _ in range(4):  # more than the consumer fetches ahead
            deployment.send("readings", [value] * 500)
        eventually(lambda: worker.metric(LAG) == 2001)

        send_in_a_transaction(deployment, readings(1))
        registry.status = 200
        deployment.messages("predictions", 2002)
        eventually(lambda: worker.metric(LAG) == 0)
        eventually(lambda: committed(deployment) == 2003)


def test_readings_that_expire_unread_are_logged_and_counted_once(deployment):
    def expire(up_to):
        place = TopicPartition(deployment.topics.readings, 0, up_to)
        for future in admin.delete_records([place]).values():
            future.result()

    admin = clients.connect(deployment.configure("partitions = 1").settings)
    worker = deployment.start_worker().ready()
    assert worker.metric(EXPIRED) == 0
    eventually(lambda: committed(deployment) == 0)  # though it has had no reading yet
    assert worker.stop() == 0
    deployment.send("readings", readings(30))
    expire(30)

    worker = deployment.start_worker().ready()
    eventually(lambda: worker.metric(EXPIRED) == 30)
    assert f"30 readings expired unread on {deployment.topics.readings}:0" in worker.log
    eventually(lambda: committed(deployment) == 30)
    assert worker.stop() == 0

    worker = deployment.start_worker().ready()
    deployment.send("readings", readings(1, "later"))
    assert [each["id"] for each in deployment.messages("predictions", 1)] == ["later0"]
    assert worker.metric(EXPIRED) == 0


def test_a_stored_models_counters_are_served_at_zero_before_anything_is_counted(deployment):
    worker = deployment.start_worker().ready()
    deployment.send("labels", starters(4))
    deployment.model(labels=4)
    assert worker.stop() == 0

    worker = deployment.start_worker().ready()
    series = [f'{name}_total{{model="default"}}' for name in ("readings", "queries", "labels")]
    series += [f'events_total{{kind="{kind}",model="default"}}' for kind in ("opened", "closed")]
    series += ['console_requests_total{operation="GET /api/models"}']
    assert [worker.metric(each) for each in series] == [0] * 6
