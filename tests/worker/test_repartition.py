"""Which readings are copied, where to, and in what order."""

import json
import random
from itertools import groupby

import pytest

from siameseduo.kafka.cluster.repartition import Placement, home_of, original_of
from siameseduo.kafka.readings.interleave import Interleaver
from siameseduo.messages.records import Record
from siameseduo.settings import load_settings
from siameseduo.worker.repartition import ordering
from siameseduo.worker.repartition.ordering import ReorderBuffer, Waiting
from tests.messages import telemetry

START = 1_700_000_000
WATCHING = load_settings(silent_after=600)
SPARKPLUG = load_settings(align=1, input={"format": "sparkplug"})


def record_of(message, key=None, partition=0, offset=0, stamp=0):
    value = message if isinstance(message, bytes) else json.dumps(message).encode()
    return Record("plant", partition, offset, stamp, key, value, [("trace", b"7")])


def reading(source, second=0):
    return {"source": source, "timestamp": START + second, "heat": 20}


def arrived(copy):
    return Record(copy.topic, copy.partition, 50, 999, copy.key, copy.value, copy.headers)


def through(buffer, settings, records):
    """The records as they leave the buffer, when all were read at once."""
    decoder = Placement(settings).decoder
    buffer.add([Waiting.of(record, decoder.decode([record])[0], 0, 0) for record in records])
    return [waiting.record for waiting in buffer.take(read_by=0)]


@pytest.mark.parametrize(
    ("key", "is_misplaced"),
    [
        (b"pump-1", False),
        (b'{"schema": {"type": "string"}, "payload": "pump-1"}', False),
        (None, True),
        (b"", True),
        (b"7f3a-message-id", True),
        (b"\xff", True),
    ],
)
def test_a_reading_is_scored_where_it_is_only_if_its_key_is_its_source(key, is_misplaced):
    readings, misplaced, _ = Placement(WATCHING).decode([record_of(reading("pump-1"), key)])
    assert (len(readings), len(misplaced)) == (not is_misplaced, is_misplaced)


def test_only_models_that_need_order_have_their_readings_copied():
    settings = load_settings(detect=False, models={"watched": {"silent_after": 600}})
    records = [record_of(reading("pump") | {"model": model}) for model in ("plain", "watched")]
    readings, misplaced, _ = Placement(settings).decode(records)
    assert [each.model for each in readings + misplaced] == ["plain", "watched"]
    assert len(misplaced) == 1


@pytest.mark.parametrize(("given", "copied"), [({}, 0), ({"window": {"size": 5}}, 1)])
def test_readings_with_no_source_are_copied_only_if_the_settings_order_them(given, copied):
    assert (
        len(Placement(load_settings(**given)).decode([record_of({"heat": 1})]).misplaced) == copied
    )


def test_each_reading_of_a_mixed_record_is_scored_once_at_its_sources_home():
    placement, sources = Placement(WATCHING), [f"pump-{number}" for number in range(12)]
    record = record_of([*map(reading, sources), "unusable"], partition=4, offset=9, stamp=5)
    _, misplaced, refusals = placement.decode([record])
    copies = [arrived(copy) for copy in placement.copies(record, misplaced, partitions=6)]
    assert 1 < len(copies) <= 6 and len(refusals) == 1

    readings, again, refusals = placement.decode(copies)
    assert (again, refusals) == ([], [])
    assert {r.source: (r.id, r.record.partition, r.record.timestamp) for r in readings} == {
        source: (f"plant:4:9:{place}", home_of(source, 6), 5)
        for place, source in enumerate(sources)
    }
    assert len(readings) == len(sources)
    assert [original_of(copy) for copy in copies] == [record] * len(copies)


def test_a_copy_of_a_keyed_record_keeps_its_partitions_number():
    placement, record = Placement(WATCHING), record_of(reading("pump-1"), b"pump-1", partition=4)
    (copy,) = placement.copies(record, placement.decode([record]).readings, partitions=6)
    assert copy.partition == 4


def test_a_copy_that_can_no_longer_be_read_is_refused_as_its_original():
    placement, record = Placement(WATCHING), record_of(reading("pump-1"))
    (copy,) = placement.copies(record, placement.decode([record]).misplaced, partitions=6)
    changed = Placement(load_settings(silent_after=600, input={"source": "asset"}))
    assert [refused for refused, _ in changed.decode([arrived(copy)]).refusals] == [record]


def test_a_sparkplug_node_and_its_devices_share_a_home_and_keep_their_order():
    node, placement = telemetry.EdgeNode(), Placement(SPARKPLUG)
    sent = [node.birth(START, session=1)]
    for second in range(3):
        for device in ("mixer-1", "mixer-2", "mixer-3"):
            sent += node(device, START + second, {"heat": second})
    sent += [node.death(session=1), node.birth(START + 5, session=2)]
    # All but the last were sent within one millisecond.
    records = [
        record_of(value, key.encode(), offset=place, stamp=1000 * START + (place == len(sent) - 1))
        for place, (key, value) in enumerate(sent)
    ]
    assert len(placement.homes(placement.decode(records).misplaced, partitions=64)) == 1

    random.Random(0).shuffle(records)
    in_order = through(ReorderBuffer(), SPARKPLUG, records)
    kinds = [kind for kind, _ in groupby(record.key.split(b"/")[2][1:] for record in in_order)]
    assert kinds == [b"BIRTH", b"DATA", b"DEATH", b"BIRTH"]


def test_records_that_mix_sources_go_by_when_they_were_sent():
    messages = [[reading("a", 0), reading("b", 0)], reading("b", 1), [reading(s, 2) for s in "ba"]]
    records = [record_of(message, stamp=stamp) for stamp, message in enumerate(messages)]
    assert through(ReorderBuffer(), WATCHING, records[::-1]) == records


def stamps_by_append(sent):
    """As a broker stamps them: a partition's batch gets one time, and may overtake another's."""
    return [place // 300 + partition % 2 for place, (partition, _) in enumerate(sent)]


@pytest.mark.parametrize(
    "stamps_of",
    [
        lambda sent: [place // 200 for place in range(len(sent))],
        stamps_by_append,
        lambda sent: [10**12 if place % 997 == 0 else place // 50 for place in range(len(sent))],
    ],
    ids=["coarse", "by append", "some from the future"],
)
def test_a_backlog_far_longer_than_the_buffer_comes_out_in_order(stamps_of, monkeypatch):
    monkeypatch.setattr(ordering, "WINDOW_RECORDS", 1000)
    dice, decoder = random.Random(0), Placement(WATCHING).decoder
    sticky = [dice.randrange(6) for _ in range(400)]
    messages = [reading(f"pump-{place % 5}", place // 5) for place in range(12_000)]
    sent = [(sticky[place // 30], message) for place, message in enumerate(messages)]
    unread = {("plant", partition): [] for partition in range(6)}
    for (partition, message), stamp in zip(sent, stamps_of(sent), strict=True):
        own = unread["plant", partition]
        own.append(record_of(message, None, partition, len(own), stamp))

    queue, buffer, copied = Interleaver(), ReorderBuffer(), []
    while any(unread.values()):  # the partitions come in fetches of very different sizes
        place, size = dice.choice(list(unread)), dice.choice([40, 900])
        queue.add({place: unread[place][:size]})
        del unread[place][:size]
        records = queue.take(unread, lambda place: bool(unread[place]))
        buffer.add([Waiting.of(record, decoder.decode([record])[0], 1, 0) for record in records])
        while buffer.is_full:
            copied += buffer.take(read_by=0)
    assert len(copied) > 9000
    copied += buffer.take(read_by=1)
    for source in range(5):
        times = [each.readings[0].time for each in copied if each.group == f"pump-{source}"]
        assert times == [START + second for second in range(2400)]
