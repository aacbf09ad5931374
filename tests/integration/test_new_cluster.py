from siameseduo.settings import load_settings
from siameseduo.worker.preflight import findings


def test_check_passes_on_a_cluster_that_no_group_has_used(own_kafka, tmp_path):
    with own_kafka(tmp_path) as broker:
        found = findings(load_settings(broker=broker.address))
    assert [each.text for each in found if each.level == "failed"] == []
    assert "consumer group siameseduo" in [each.text for each in found]
