"""A broker that is coming back must delay a range, and never pass for expired readings."""

from types import SimpleNamespace
from unittest.mock import MagicMock

import pytest
from confluent_kafka import KafkaError

from siameseduo.errors import BrokerError
from siameseduo.kafka.readings import ranges as history
from siameseduo.settings import load_settings

SETTINGS = load_settings()
NO_LEADER = KafkaError(KafkaError.NOT_LEADER_FOR_PARTITION)


def listing(error):
    topic = SimpleNamespace(partitions={0: None}, error=error)
    return {SETTINGS.topics.labels: topic, SETTINGS.topics.readings: topic}


@pytest.mark.parametrize("topics", [{}, listing(NO_LEADER), listing(None)])
def test_an_incomplete_answer_is_a_broker_error(topics, monkeypatch):
    admin, reader = MagicMock(), MagicMock()
    admin.list_topics.return_value.topics = topics
    reader.offsets_for_times.return_value = [MagicMock(offset=-1, error=NO_LEADER)]
    monkeypatch.setattr(history, "consumer", lambda *_: reader)
    with pytest.raises(BrokerError, match="cannot search the readings"):
        history.range_sample(admin, SETTINGS, "default", "pump", 0, 10, None)
