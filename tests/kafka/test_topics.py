import re

import pytest
from confluent_kafka.admin import NewTopic

from siameseduo.errors import BrokerError
from siameseduo.kafka import clients
from siameseduo.kafka.layout import settle_layout
from siameseduo.kafka.topics import CONFIGS, topic_problems
from siameseduo.model.storage import pack
from tests.brokers.deployment import ROOT


def test_topics_made_by_others_are_judged_and_the_rest_are_made_to_fit(deployment):
    topics, admin = deployment.topics, clients.connect(deployment.settings)
    made = [
        NewTopic(topics.journal, 2, config={"cleanup.policy": "compact", "retention.ms": "-1"}),
        NewTopic(topics.labels, 1),
        NewTopic(topics.dead_letters, 1, config={"max.message.bytes": "1000"}),
    ]
    for future in admin.create_topics(made).values():
        future.result()
    deployment.create_topics()

    found = {p.topic: (p.fatal, p.text) for p in topic_problems(admin, deployment.settings)}
    assert {topic: fatal for topic, (fatal, _) in found.items()} == {
        topics.journal: True,
        topics.labels: False,
        topics.dead_letters: True,
    }
    assert "retention.ms" in found[topics.labels][1]
    assert settle_layout(admin, deployment.settings, {}) == 2
    with pytest.raises(BrokerError, match="has 2 partitions, but the models need 3"):
        settle_layout(admin, deployment.settings, {"layout": pack({"partitions": 3})})


def test_the_documented_settings_are_those_that_a_worker_gives():
    page = (ROOT / "docs/clusters.md").read_text()
    for role, config in CONFIGS.items():
        [row] = re.findall(rf"^\| `{role}` \|.*", page, re.M)
        assert all(f"`{name}={value}`" in row for name, value in config.items())
