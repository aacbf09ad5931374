from contextlib import closing

from siameseduo.kafka.cluster import clients
from siameseduo.settings import load_settings
from siameseduo.worker.preflight import findings
from tests.brokers.deployment import Deployment


def test_check_passes_on_a_cluster_that_no_group_has_used(own_kafka, tmp_path):
    with own_kafka(tmp_path) as broker:
        found = findings(load_settings(broker=broker.address))
    assert [each.text for each in found if each.level == "failed"] == []
    assert "consumer group siameseduo" in [each.text for each in found]


def test_offsets_are_read_from_a_cluster_that_has_no_coordinator_yet(own_kafka, tmp_path):
    with own_kafka(tmp_path) as broker:
        settings = Deployment(broker.address, tmp_path).create_topics().settings
        place = settings.topics.readings, 0
        with closing(clients.consumer(settings)) as group:
            assert clients.committed(group, [place])[place].offset < 0
