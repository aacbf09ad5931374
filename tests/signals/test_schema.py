import logging
from math import nan

import numpy as np
import pytest

from siameseduo import ActiveLearner, limits
from siameseduo.checks.classifier.reader import FeatureReader
from siameseduo.errors import InputError
from siameseduo.messages.readings import Reading
from siameseduo.settings.model import ModelSettings
from siameseduo.signals.schema import Schema
from siameseduo.storage.packing import pack
from siameseduo.storage.parts import Part

FIRST = {
    "temp": "71.5",
    "running": True,
    "motor": {"rpm": 1200, "axes": [0.1, 0.2]},
    "seq": 4,
    "deviceId": 17,
    "sent": 1_700_000_000_000,
    "unit": "00042",
    "site": "north",
}


def infer(features, **settings):
    return Schema.infer(features, ModelSettings(**settings))


def readings(rows):
    return [Reading(str(at), "pumps", "p", at, row) for at, row in enumerate(rows)]


def test_times_ids_counters_and_text_are_left_out_with_a_reason():
    schema = infer(FIRST)
    assert schema.names == ("motor.axes.0", "motor.axes.1", "motor.rpm", "running", "temp")
    assert schema.vector(FIRST).tolist() == [0.1, 0.2, 1200, 1, 71.5]
    assert schema.left_out == {
        "seq": "a counter",
        "deviceId": "an id",
        "sent": "a time",
        "unit": "an id",
        "site": "text",
    }
    assert Part("schema", Schema).read(pack(schema)) == schema


def test_include_and_exclude():
    schema = infer(FIRST, include=["motor", "seq", "later"], exclude=["*.axes.*"])
    assert schema.names == ("later", "motor.rpm", "seq")
    assert (schema.left_out["temp"], schema.left_out["motor.axes.0"]) == (
        "not included",
        "excluded",
    )
    assert "seq" not in infer(FIRST, include=["*"]).names


def test_a_list_keeps_its_order_and_may_have_places_left_out():
    assert infer(list(range(12))).vector(list(range(12))).tolist() == list(range(12))
    schema = Schema.infer([1_700_000_000, 5, 6], ModelSettings(exclude=["x2"]), 1_700_000_030)
    assert schema.left_out == {"x0": "a time", "x2": "excluded"}
    assert schema.matrix([[1_700_000_001, 7, 8]])[0].tolist() == [[7]]


def test_a_list_follows_the_order_of_the_first_reading_s_fields():
    schema = infer({"temp": 1, "flow": 2})
    assert schema.features(schema.vector([70, 3])) == {"temp": 70, "flow": 3}


@pytest.mark.parametrize("value", [None, nan, "NaN", "", -200, "-200.0", "ERR", float("inf")])
def test_missing_values_alone_and_in_a_batch(value):
    schema = infer({"a": 1, "b": 2}, missing=[-200, "ERR"])
    matrix, causes = schema.matrix([{"b": 2, "a": value}, {"a": 1, "b": 2}])
    np.testing.assert_array_equal(matrix, [[nan, 2], [1, 2]])
    np.testing.assert_array_equal(schema.vector({"b": 2, "a": value}), [nan, 2])
    np.testing.assert_array_equal(schema.vector({"b": 2}), [nan, 2])
    assert not causes


def test_a_sentinel_declared_later_applies_to_a_stored_schema():
    reader = FeatureReader(ModelSettings(missing=[-200]))
    reader.schema = infer({"a": 1})
    assert np.isnan(reader.read(readings([{"a": -200}])).matrix).all()


def test_only_the_rows_that_cannot_be_used_are_refused():
    rows = [{"a": "hot", "b": 1}, {"a": "off", "b": 1}, {"c": 1}, [1], "ab", {"a": 2, "b": 3}]
    matrix, causes = infer({"a": 1, "b": 2}).matrix(rows)
    assert matrix.tolist() == [[0, 1], [2, 3]]
    assert causes == {
        0: "feature 'a' is not a number: 'hot'",
        2: "none of the model's features is there, such as 'a'",
        3: "1 features, but the model has 2",
        4: "features must be an object or a list",
    }


def test_text_in_a_field_that_was_null_at_first_is_no_fault():
    vector = infer({"error": None, "temp": 1}).vector({"error": "overheated", "temp": 2})
    np.testing.assert_array_equal(vector, [nan, 2])


def test_the_schema_and_a_new_field_are_each_logged_once(caplog):
    caplog.set_level(logging.INFO)
    reader = FeatureReader(ModelSettings())
    before = reader.read(readings([{"temp": 1, "seq": 1}])).matrix
    for _ in range(3):
        reader.schema = Part("schema", Schema).read(pack(reader.schema))
        after = reader.read(readings([{"temp": 1, "seq": 1}, {"temp": 1, "seq": 2, "flow": 9}]))
    assert after.matrix.tolist() == before.tolist() * 2
    schema, new = caplog.messages
    assert schema == "model 'pumps' has 1 features, from 'temp'; left out: 'seq' (a counter)"
    assert "new field 'flow'" in new and "--add-feature" in new


def test_a_new_field_inside_an_object_is_reported_too(caplog):
    reader = FeatureReader(ModelSettings())
    reader.read(readings([{"motor": {"rpm": 1}}]))
    reader.read(readings([{"motor": {"rpm": 1, "load": 2}}] * 300))
    assert "new field 'motor.load'" in caplog.text


def test_a_field_taken_in_is_missing_in_older_examples():
    schema = infer({"temp": 1, "seq": 2}).with_fields(["seq", "temp"])
    assert (schema.names, schema.left_out) == (("temp", "seq"), {})
    np.testing.assert_array_equal(schema.vector({"temp": 1}), [1, nan])


def test_the_classifier_s_totals_are_reported_and_nothing_else_that_rises(caplog):
    rows = [
        {"kwh": 3 * at, "bytes_sent": at * at, "lux": at / 7, "disk_used": 9 * at, "total": at % 5}
        for at in range(60)
    ]
    FeatureReader(ModelSettings(counters=["bytes_sent"])).read(readings(rows))
    assert "running totals: 'kwh';" in caplog.text


def test_limits():
    deep = {"a": 1}
    for _ in range(limits.NESTING - 1):
        deep = {"a": deep}
    assert len(infer(deep).names) == 1
    assert len(infer([0.0] * limits.FEATURES).names) == limits.FEATURES
    for features in (
        {"a": deep},
        [0.0] * (limits.FEATURES + 1),
        {"a": [0] * (limits.FIELDS + 1)},
        {"n" * 300_000: [0] * 90_000},
    ):
        with pytest.raises(InputError, match="limit"):
            infer(features)


def test_classes_that_differ_in_case_space_or_spelling_of_a_number_are_one():
    learner = ActiveLearner()
    labels = ["Überlast", " überlast ", "U\u0308BERLAST", 1, 1.0, "1", "1.0"]
    learner.teach([([float(at)], label) for at, label in enumerate(labels)])
    assert learner.classes == ["Überlast", "1"]


def test_a_misspelt_class_names_the_nearest_that_is_declared():
    learner = ActiveLearner(classes=["normal", "cavitation"])
    with pytest.raises(
        InputError, match="'cavitaton' is not declared: the nearest is 'cavitation'"
    ):
        learner.teach([([1.0], "cavitaton")])


@pytest.mark.parametrize("word", ["off", "yes"])
def test_a_word_declared_missing_blanks_no_number(word):
    schema = infer({"a": 1, "b": 2, "c": 3}, missing=[word])
    np.testing.assert_equal(schema.vector({"a": 0, "b": 1, "c": word}), [0, 1, nan])
