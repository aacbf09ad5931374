from contextlib import closing

import pytest
from confluent_kafka import KafkaException

from siameseduo.kafka.cluster import clients
from siameseduo.kafka.readings.newest import newest_records


def test_spans_are_read_to_their_ends_and_no_further(deployment):
    deployment.configure("partitions = 3").create_topics()
    settings, topic = deployment.settings, deployment.topics.readings
    deployment.send(topic, range(10), partition=0)
    writer = clients.producer(settings, {"transactional.id": deployment.name})
    writer.init_transactions(30)
    for value, finish in [(b"10", writer.commit_transaction), (b"11", writer.abort_transaction)]:
        writer.begin_transaction()
        writer.produce(topic, value, partition=1)
        writer.flush(30)
        finish(30)

    def values(records):
        return sorted(int(record.value) for record in records)

    with closing(clients.consumer(settings, clients.SIGNAL_ENDS)) as reader:
        spans = clients.stored_spans(reader, topic) | {(topic, 0): range(3, 6)}
        fetches = clients.read_spans(reader, spans)
        assert values(record for records in fetches for record in records) == [3, 4, 5, 10]
    assert values(clients.read_topic(settings, topic, [0, 2], {0: 8})) == [8, 9]
    assert values(newest_records(settings, [topic], 8)) == [6, 7, 8, 9, 10]


def test_a_fencing_is_a_kafka_error_even_when_log_lines_follow_it(deployment):
    settings, topic = deployment.create_topics().settings, deployment.topics.readings
    talkative = {"transactional.id": f"{settings.name}.job", "debug": "all", "log_level": 7}
    fenced = clients.producer(settings, talkative)
    fenced.init_transactions(30)
    fenced.begin_transaction()
    clients.fencing_producer(settings, "job")
    fenced.produce(topic, b"1")
    with pytest.raises(KafkaException, match="fenced"):
        fenced.flush(30)
