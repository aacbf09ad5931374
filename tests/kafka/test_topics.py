import re
from contextlib import closing

import pytest
from confluent_kafka.admin import ConfigResource, NewTopic, ResourceType

from siameseduo.errors import BrokerError
from siameseduo.kafka.cluster import clients
from siameseduo.kafka.cluster.topics import CONFIGS, create_topics, topic_problems
from siameseduo.kafka.state.chunks import LAYOUT, read_state
from siameseduo.kafka.state.layout import claim_format, settle_layout
from siameseduo.storage import packing
from siameseduo.storage.packing import pack
from siameseduo.worker.preflight import findings
from tests.brokers.deployment import ROOT, eventually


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


def trouble(settings, level):
    return [finding.text for finding in findings(settings) if finding.level == level]


def test_tuning_that_the_cluster_refuses_is_left_out_with_a_warning(deployment, monkeypatch):
    """Apache Kafka refuses these two, as managed clusters refuse some of the real ones."""
    monkeypatch.setitem(CONFIGS["journal"], "segment.bytes", 1)
    monkeypatch.setitem(CONFIGS["state"], "segment.ms", -5)
    settings, topics, said = deployment.settings, deployment.topics, []
    admin = clients.connect(settings)
    foreseen = [text for text in trouble(settings, "warning") if "goes without" in text]
    assert trouble(settings, "failed") == []
    assert topics.state not in admin.list_topics(timeout=30).topics

    assert len(create_topics(admin, settings, said.append)) == 11
    assert said == foreseen
    assert [text.partition(",")[0] for text in said] == [
        f"topic {topics.journal} goes without segment.bytes=1",
        f"topic {topics.state} goes without segment.ms=-5",
    ]
    assert topic_problems(admin, settings) == []
    state = ConfigResource(ResourceType.TOPIC, topics.state)
    assert admin.describe_configs([state])[state].result()["segment.bytes"].value == str(64 << 20)


def test_a_needed_config_that_is_refused_fails_the_check_and_creates_nothing(
    deployment, monkeypatch
):
    monkeypatch.setitem(CONFIGS["examples"], "cleanup.policy", "refused")
    [cause] = trouble(deployment.settings, "failed")
    assert f"{deployment.topics.examples}: it needs cleanup.policy=refused" in cause
    with pytest.raises(BrokerError, match=re.escape(cause)):
        deployment.create_topics()
    existing = clients.connect(deployment.settings).list_topics(timeout=30).topics
    assert [name for name in existing if name.startswith(deployment.name)] == []


def test_a_missing_input_topic_is_not_left_to_topics_create(deployment):
    deployment.configure(f'[input]\ntopics = ["{deployment.name}-absent"]')
    result = deployment.run("topics", "create")
    assert result.returncode == 2
    assert "input.topics" in result.stderr and "topics create" not in result.stderr


def test_a_worker_of_an_earlier_release_must_be_stopped_first(deployment, monkeypatch):
    settings, admin = deployment.create_topics().settings, clients.connect(deployment.settings)
    with monkeypatch.context() as earlier:
        earlier.setattr(packing, "FORMAT", 2)
        own = {LAYOUT: pack({"partitions": 4, "format": 2})}
    with closing(clients.consumer(settings)) as member:
        member.subscribe([deployment.topics.labels])
        eventually(lambda: member.poll(0.1) or member.assignment())
        with pytest.raises(BrokerError, match="stop the workers of the earlier release"):
            claim_format(admin, settings, own)
        assert read_state(settings).own == {}
    claim_format(admin, settings, own)
    assert packing.unpack_with_format(read_state(settings).own[LAYOUT], "")[1] == packing.FORMAT


def test_the_repartition_and_sources_topics_get_as_many_partitions_as_the_input(deployment):
    admin, topics = clients.connect(deployment.settings), deployment.topics
    admin.create_topics([NewTopic(topics.readings, 7)])[topics.readings].result()
    eventually(lambda: topics.readings in admin.list_topics(timeout=30).topics)
    deployment.create_topics()
    for name in (topics.repartition, topics.sources):
        assert len(clients.partition_numbers(admin, name)) == 7
