"""Finding a range's readings, where the search has more to do than read straight through."""

import pytest

from siameseduo.errors import InputError
from siameseduo.kafka import history
from siameseduo.kafka.clients import connect
from siameseduo.messages.times import format_time
from siameseduo_replay.live.demo import embedded_broker
from tests.brokers.deployment import Deployment
from tests.integration.test_plant import START

SETTINGS = "range_margin = 0\nrange_slack = 0\npartitions = 1"


def seconds_found(deployment, first, last):
    settings, span = deployment.settings, (START + first, START + last)
    sample = history.range_sample(connect(settings), settings, "default", "pump", *span, None)
    return [features["second"] for _, features in sample]


def send(deployment, seconds, written_at):
    readings = [{"timestamp": format_time(START + s), "features": {"second": s}} for s in seconds]
    deployment.send("readings", readings, "pump", timestamp=int(START + written_at) * 1000)


def test_a_range_past_the_limit_is_read_in_stretches_from_end_to_end(deployment, monkeypatch):
    deployment.configure(SETTINGS).create_topics()
    send(deployment, range(2400), written_at=1200)
    monkeypatch.setattr(history, "MOST_RECORDS", 24)
    assert seconds_found(deployment, 0, 2400) == list(range(0, 2400, 100))


def test_the_embedded_broker_is_searched_without_an_index(tmp_path):
    with embedded_broker() as address:
        deployment = Deployment(address, tmp_path, SETTINGS).create_topics()
        send(deployment, range(100), written_at=50)
        assert seconds_found(deployment, 40, 42) == [40, 41, 42]
        with pytest.raises(InputError, match="expired"):
            seconds_found(deployment, -9, -1)
