import json

import pytest
from pydantic import ValidationError

from siameseduo import limits
from siameseduo.messages.readings import ReadingDecoder
from siameseduo.settings.input import InputSettings
from tests.messages.producers import RECORD_TIME, cause, decoded, record

NOON = 1_709_985_600  # 2024-03-09T12:00:00Z


def test_a_flat_reading_takes_its_id_source_and_time_from_the_record():
    [reading] = decoded({"temp": 71.5}, key=b"pump-7")
    assert (reading.id, reading.model, reading.source) == ("plant:0:7", "default", "pump-7")
    assert (reading.time, reading.features) == (RECORD_TIME, {"temp": 71.5})


def test_paths_find_each_part_and_take_it_out_of_the_features():
    message = {"meta": {"n": 12, "site": "north", "asset": 7, "t": NOON}, "motor": {"rpm": 1200}}
    layout = {"id": "meta.n", "source": ["meta.site", "meta.asset"], "time": "meta.t"}
    [reading] = decoded(message, layout)
    assert (reading.id, reading.source, reading.time) == ("12", "north/7", NOON)
    assert reading.features == {"meta": {}, "motor": {"rpm": 1200}}


def test_a_path_may_have_an_index_a_dot_in_a_name_or_an_at_sign():
    message = {"@timestamp": "2024-03-09T12:00:00Z", "a.b": "p", "rows": [{"v": {"temp": 1}}]}
    [reading] = decoded(message, {"time": "@timestamp", "source": "a.b", "features": "rows.0.v"})
    assert (reading.source, reading.time, reading.features) == ("p", NOON, {"temp": 1})


@pytest.mark.parametrize(
    ("selector", "model"),
    [
        ("@topic", "plant"),
        ("@key", '{"kind": "fan"}'),
        ("@key.kind", "fan"),
        ("@header.type", "pump"),
        ("meta.line", "3"),
        ("=fleet", "fleet"),
        (["@topic", "meta.line"], "plant/3"),
    ],
)
def test_the_model_is_chosen_by(selector, model):
    around = {"key": b'{"kind": "fan"}', "headers": [("type", b"old"), ("type", b"pump")]}
    [reading] = decoded({"meta": {"line": 3}, "model": "XR"}, {"model": selector}, **around)
    assert reading.model == model


@pytest.mark.parametrize("part", ["id", "model", "source", "time", "features", "readings"])
def test_a_path_that_leads_nowhere_names_its_setting(part):
    assert cause({"temp": 1}, {part: "a.b"}) == f"the message has no 'a.b' (input.{part})"


def test_readings_in_an_array_share_what_is_around_them_and_get_ids_of_their_own():
    message = {"id": "m", "source": "p", "rows": [{"t": 1}, {"t": 2, "id": "own", "source": "q"}]}
    readings = decoded(message, {"readings": "rows"})
    assert [(r.id, r.source, r.features) for r in readings] == [
        ("m:0", "p", {"t": 1}),
        ("own", "q", {"t": 2}),
    ]
    assert [r.id for r in decoded([{"t": 1}, {"t": 2}])] == ["plant:0:7:0", "plant:0:7:1"]
    lists = decoded({"rows": [[1, 2], [3, 4]]}, {"readings": "rows"})
    assert [reading.features for reading in lists] == [[1, 2], [3, 4]]


def test_one_bad_entry_is_refused_and_the_others_are_read():
    message = record([{"t": 1}, {"t": 2, "timestamp": "soon"}, 7, {"t": 4}])
    readings, [(_, why)] = ReadingDecoder(InputSettings()).decode([message])
    assert [(each.id, each.features["t"]) for each in readings] == [
        ("plant:0:7:0", 1),
        ("plant:0:7:3", 4),
    ]
    assert "'soon'" in why and "2 of the message's 4 readings were read" in why
    assert cause([]) == "the message holds no readings"


def test_a_prefix_names_the_value_of_a_narrow_message():
    [reading] = decoded({"tag": "temp", "value": 71.5}, {"prefix": "tag", "features": "value"})
    assert reading.features == {"temp": 71.5}


def test_each_topic_may_have_its_own_layout_over_the_shared_one():
    settings = InputSettings(model="=fleet", by_topic={"north.*": {"source": "asset"}})
    records = [record({"asset": "p", "t": 1}, b"k", topic=name) for name in ("north.a", "south")]
    readings, _ = ReadingDecoder(settings).decode(records)
    assert [(r.model, r.source) for r in readings] == [("fleet", "p"), ("fleet", "k")]


@pytest.mark.parametrize(
    ("value", "settings", "seconds"),
    [
        ("2024-03-09T13:00:00.250+01:00", {}, NOON + 0.25),
        ("2024-03-09t12:00:00z", {}, NOON),
        ("2024-03-09 12:00:00.123456789Z", {}, NOON + 0.123456),
        ("2016-12-31T23:59:60Z", {}, 1_483_228_799),
        ("2024-03-09T13:00:00", {"timezone": "Europe/Oslo"}, NOON),
        (NOON * 1000, {}, NOON),
        (str(NOON * 10**9), {}, NOON),
        (1500, {"time_unit": "ms"}, 1.5),
        (NOON * 10**6, {"time_unit": "us"}, NOON),
    ],
)
def test_times(value, settings, seconds):
    assert decoded({"timestamp": value}, settings)[0].time == pytest.approx(seconds, abs=1e-6)


@pytest.mark.parametrize(
    ("value", "settings", "words"),
    [
        ("2024-03-09T12:00:00", {}, "has no time zone"),
        ("2024-10-27T02:30:00", {"timezone": "Europe/Oslo"}, "is ambiguous"),
        ("2024-03-31T02:30:00", {"timezone": "Europe/Oslo"}, "does not exist"),
        (1500, {}, "input.time_unit"),
        (NOON * 1000, {"time_unit": "s"}, "is its unit really s?"),
        (True, {}, "is not an RFC 3339 time"),
    ],
)
def test_times_that_are_refused(value, settings, words):
    assert words in cause({"timestamp": value}, settings)


def test_nan_as_python_writes_it_is_missing_and_text_is_left_alone():
    text = json.dumps({"source": 'a "NaN" b', "t": float("nan"), "u": float("-inf"), "v": 1})
    [reading] = decoded(b"\xef\xbb\xbf" + text.encode())
    assert (reading.source, reading.features) == ('a "NaN" b', {"t": None, "u": None, "v": 1})


def test_limits_on_a_message():
    name = "n" * limits.NAME_LENGTH
    assert decoded({"id": name, "source": name})[0].source == name
    assert "limit of 256 characters" in cause({"source": name + "n"})
    assert "limit of 1048576 bytes" in cause(b" " * limits.MESSAGE_BYTES + b"{}")
    assert len(decoded([{}] * limits.READINGS_IN_MESSAGE)) == limits.READINGS_IN_MESSAGE
    assert "more readings than the limit" in cause([{}] * (limits.READINGS_IN_MESSAGE + 1))
    assert "not JSON" in cause(b"[" * 400_000 + b"]" * 400_000)


@pytest.mark.parametrize(
    "settings",
    [{"pattern": "("}, {"timezone": "Mars"}, {"by_topic": {"a": {"format": "registry"}}}],
)
def test_settings_that_cannot_work_are_refused(settings):
    with pytest.raises(ValidationError):
        InputSettings(**settings)
