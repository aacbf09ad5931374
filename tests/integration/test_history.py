"""Finding a range's readings, where the search has more to do than read straight through."""

import json

import pytest

from siameseduo.errors import InputError
from siameseduo.kafka import history
from siameseduo.kafka.clients import connect, producer
from siameseduo.times import format_time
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


def send_a_fleet(deployment, clocks, seconds, keyed=True):
    """A reading a second from each source, on one partition, stamped by the source's own clock."""
    writer = producer(deployment.settings)
    for second in range(seconds):
        for source, ahead in clocks.items():
            if ahead and source != "pump" and second < 2700:
                continue  # it joins in the middle of the range
            time = START + second + ahead
            value = {
                "source": source,
                "timestamp": format_time(time),
                "features": {"second": second},
            }
            record = deployment.topics.readings, json.dumps(value), source if keyed else None
            writer.produce(*record, timestamp=int(time * 1000))
    assert writer.flush(60) == 0


@pytest.mark.parametrize("keyed", [True, False])
@pytest.mark.parametrize(
    "clocks",
    [{"pump": 0, "fast": 3000}, {"pump": 0, "fast": 3000, "faster": 3010}, {"pump": 3000, "a": 0}],
    ids=["one is fast", "most are fast", "its own is fast"],
)
def test_a_fast_clock_cuts_no_range_short(deployment, clocks, keyed):
    deployment.configure(f"{SETTINGS}\nrange_examples = 1000").create_topics()
    send_a_fleet(deployment, clocks, 4000, keyed)
    own = clocks["pump"]
    assert seconds_found(deployment, own + 2500, own + 3200) == list(range(2500, 3201))


def test_a_range_hidden_further_off_than_the_limit_is_found_whole(deployment, monkeypatch):
    deployment.configure(f"{SETTINGS}\nrange_examples = 1000").create_topics()
    send_a_fleet(deployment, {"pump": 0, "fast": 3000}, 7000)
    monkeypatch.setattr(history, "MOST_RECORDS", 2000)
    assert seconds_found(deployment, 5500, 5700) == list(range(5500, 5701))


@pytest.mark.parametrize("span", [(1000, 1002), (2000, 2002), (2697, 2699)])
def test_a_source_whose_clock_is_ahead_of_its_records_is_found(deployment, span):
    deployment.configure(SETTINGS).create_topics()
    for first in range(900, 2700, 100):
        send(deployment, range(first, first + 100), written_at=first - 850)
    assert seconds_found(deployment, *span) == list(range(span[0], span[1] + 1))
