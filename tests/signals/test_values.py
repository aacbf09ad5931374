"""Qualities, words, units, states and big numbers in messages."""

import numpy as np
import pytest

from siameseduo import ActiveLearner, InputError
from siameseduo.checks.classifier.reader import FeatureReader
from siameseduo.messages.readings import ReadingDecoder
from siameseduo.settings.input import InputSettings
from siameseduo.settings.model import ModelSettings
from tests.messages.producers import RECORD_TIME, record


def read(messages, layout=None, **settings):
    records = [record(message, offset=n) for n, message in enumerate(messages)]
    readings, refusals = ReadingDecoder(InputSettings(**layout or {})).decode(records)
    rows = (reader := FeatureReader(ModelSettings(**settings))).read(readings)
    assert not refusals and not rows.refused
    return [reader.schema.features(row) for row in rows.matrix], reader


@pytest.mark.parametrize(
    ("good", "bad"),
    [
        (
            {"level": {"Value": 3, "StatusCode": 0}},
            {"level": {"Value": 0, "StatusCode": 0x80310000}},
        ),
        ({"level": {"Value": 3}}, {"level": {"Value": 0, "StatusCode": {"Code": 0x40000000}}}),
        ({"level": {"v": 3, "q": True}}, {"level": {"v": 0, "q": False}}),
        ({"level": 3, "level_quality": 192}, {"level": 0, "level_quality": 24}),
        ({"level": 3, "levelStatus": "GOOD"}, {"level": 0, "levelStatus": "BadNotConnected"}),
        ({"value": 3, "valid": 1}, {"value": 0, "valid": 0}),
    ],
)
def test_a_value_with_a_bad_flag_is_missing_and_the_flag_is_no_feature(good, bad):
    rows, reader = read([good, bad, good])
    assert [list(row.values()) for row in rows] == [[3], [None], [3]]
    assert reader.counts == {"no_value": 1}


def test_what_is_only_named_like_a_flag_stays_a_feature_and_a_setting_settles_it():
    rows, reader = read([{"signal": -70, "signal_quality": 60, "air_quality": 0}] * 2)
    assert rows[1] == {"air_quality": 0, "signal": -70, "signal_quality": 60}
    assert "set input.good_quality" in reader.notices.notes[0]
    messages = [{"level": 3, "level_q": 0}, {"level": 4, "level_q": 1}]
    assert read(messages, {"good_quality": [0]})[0] == [{"level": 3}, {"level": None}]
    messages = [{"a": 1, "b": 2, "ok": flag} for flag in ("Good", "Uncertain")]
    assert read(messages, {"quality": "ok"})[0] == [{"a": 1, "b": 2}, {"a": None, "b": None}]


def test_a_field_that_cannot_be_read_is_missing_and_counted(caplog):
    first = {"head": "Comm Fail", "temp": 1}
    rows, reader = read([first, {"head": 2, "temp": "E-17"}, {"head": "No Data", "temp": 3}])
    assert rows == [{"head": None, "temp": 1}, {"head": 2, "temp": None}, {"head": None, "temp": 3}]
    assert reader.counts == {"no_value": 2, "unreadable": 1}
    assert "takes 'E-17' in 'temp' as missing" in caplog.text


def test_a_reading_with_no_value_is_neither_normal_nor_a_fault():
    learner = ActiveLearner(normal=["ok"], hold=1, clear=1, novelty_events=False)
    learner.teach([({"heat": 0.1}, "ok"), ({"heat": 0.9}, "hot")] * 5)
    heats = [0.9] * 4 + ["I/O Timeout"] * 9 + [0.9]
    outcomes = [learner.observe({"heat": heat}, timestamp=at) for at, heat in enumerate(heats)]
    assert [each.prediction.label for each in outcomes[3:]] == ["hot", *[None] * 9, "hot"]
    assert [event.kind for each in outcomes for event in each.events] == ["opened"]
    with pytest.raises(InputError, match="'heat' is not a number"):
        learner.observe({"heat": "warm"})


def test_units_are_read_on_one_scale():
    texts = [("950 W", "21.5°C", "90 s"), ("1.2 kW", "22 °C", "2 min")]
    rows, _ = read([dict(zip("abc", each, strict=True)) | {"code": "7zq"} for each in texts])
    assert rows == [{"a": 950, "b": 21.5, "c": 90}, {"a": 1200, "b": 22, "c": 120}]


@pytest.mark.parametrize(("first", "settings"), [("off", {}), ("idle", {"states": ["fan"]})])
def test_a_few_words_are_a_state(first, settings):
    words = [first, "low", "boost", "LOW", "unavailable"]
    rows, _ = read([{"fan": word, "temp": 1} for word in words], **settings)
    codes = [row["fan"] for row in rows]
    assert len(set(codes[:3])) == 3 and codes[3:] == [codes[1], None]


def test_an_event_names_the_word_of_a_state():
    learner, events = ActiveLearner(detect=True, states=["fan"], budget=0), []
    for step, noise in enumerate(np.random.default_rng(0).normal(size=500)):
        reading = {"fan": "low" if step < 480 else "tripped", "temp": noise}
        events += learner.observe(reading, timestamp=1.75e9 + 600 * step).events
    assert events[-1].signals[0].text() == "fan is 'tripped', which is unusual"


def test_a_big_number_is_a_time_only_by_its_name_or_its_reading_s_time():
    message = {"heap": 1.9e9, "bytes_sent": 1.5e12, "lastSeen": 1.7e9, "z": 1000 * RECORD_TIME + 9}
    _, reader = read([message])
    assert reader.schema.names == ("bytes_sent", "heap")
    assert reader.schema.left_out == {"lastSeen": "a time", "z": "a time"}


def test_a_total_is_told_of_however_slowly_and_though_included():
    messages = [{"total_litres": 5.5 + n // 40 * 0.1, "temp": n % 7} for n in range(400)]
    _, reader = read(messages, include=["total_litres", "temp"])
    assert ["'total_litres'" in note and "`counters`" in note for note in reader.notices.notes] == [
        True
    ]


def test_one_value_messages_with_no_settings_are_told_of():
    _, reader = read([{"tag": tag, "value": 1} for tag in "ab"])
    assert "`siameseduo init`" in reader.notices.notes[0]


@pytest.mark.parametrize("ids", [[0], ["a", "b", "c"]])
def test_ids_that_repeat_teach_as_much_as_distinct_ones(ids):
    def taught(id_of):
        learner, asked = ActiveLearner(budget=0.05, max_closed_queries=20), []
        for number, power in enumerate(np.random.default_rng(0).random(1500)):
            for query in learner.observe({"power": power}, id_of(number), timestamp=number).queries:
                learner.answer(query.id, "high" if query.features["power"] > 0.5 else "low")
                asked.append(query.id)
        assert len(set(asked)) == len(asked)  # or one label would replace another
        return len(asked), learner.counts["repeated_ids"] > 0

    usual, _ = taught(str)
    assert usual > 50
    assert taught(lambda number: ids[number % len(ids)]) == (usual, True)
