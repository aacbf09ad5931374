"""Any bytes give readings or a refusal, and every format gives the same features."""

import numpy as np
import orjson
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from siameseduo.checks.classifier.reader import FeatureReader
from siameseduo.messages.readings import ReadingDecoder
from siameseduo.settings.input import InputSettings
from siameseduo.settings.model import ModelSettings
from siameseduo.times import format_time
from tests.messages.producers import RegistryServer, every_format, record

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=250)
WORDS = st.sampled_from(
    [
        *("id", "model", "source", "timestamp", "features", "fields", "tags", "name", "metrics"),
        *("schema", "payload", "type", "struct", "array", "items", "field", "batch"),
        *("temp", "rpm", "2024-03-09T12:00:00Z", "71.5"),
    ]
)
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | WORDS | st.text(max_size=4),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS, inner, max_size=5),
    max_leaves=10,
)
MODELS = [{}, {"window": {"seconds": 1, "bands": 2}, "join": 5, "include": ["temp", "rpm"]}]


@pytest.fixture(scope="module")
def registry():
    with RegistryServer() as server:
        yield server


@pytest.fixture(scope="module")
def samples(registry):
    formats = every_format(registry, "p", 1_700_000_000, {"temp": 71.5, "rpm": 1200.0})
    shared = {"registry": {"url": registry.url}}
    return [
        (ReadingDecoder(InputSettings(**layout, **shared if "format" in layout else {})), value)
        for layout, value in formats.values()
    ]


def check_is_read_or_refused(decoder, good, value, key):
    readings, refusals = decoder.decode([record(value, key)])
    assert bool(readings or refusals) == (value is not None)  # a tombstone is neither
    assert len(refusals) <= 1
    assert not (readings and refusals) or "readings were read" in refusals[0][1]
    causes = [cause for _, cause in refusals]
    for reading in readings:
        orjson.dumps([reading.id, reading.model, reading.source, format_time(reading.time)])
    for model in MODELS:
        for earlier in ([], decoder.decode([record(good)])[0]):
            rows = FeatureReader(ModelSettings(**model)).read(earlier + readings)
            assert len(rows.matrix) == len(rows.readings)
            assert not np.isinf(rows.matrix).any()
            assert model or len(rows.readings) + len(rows.refused) == len(earlier + readings)
            causes += [cause for _, cause in rows.refused]
    assert all(cause and "\n" not in cause for cause in causes)


@seeded
@given(st.binary(max_size=40) | JSON, st.none() | st.binary(max_size=8))
def test_any_bytes_give_readings_or_a_refusal(samples, value, key):
    for decoder, good in samples[::2]:
        check_is_read_or_refused(decoder, good, value, key)


def test_any_damage_to_a_message_gives_readings_or_a_refusal(samples):
    rng = np.random.default_rng(0)
    pieces = [b"", b"\0", b"\xff", b'"', b"\\", b",", b" ", b"\n", b"=", b"9" * 30, b"[]", b"null"]
    for decoder, good in samples:
        for _ in range(120):
            start = rng.integers(len(good))
            end = start + rng.integers(6)
            damaged = good[:start] + pieces[rng.integers(len(pieces))] + good[end:]
            check_is_read_or_refused(decoder, good, damaged, None)


@seeded
@given(st.dictionaries(WORDS, WORDS | JSON, max_size=5), st.none() | st.binary(max_size=4))
def test_the_quick_way_for_plain_json_agrees_with_the_general_one(message, key):
    # A zone changes nothing for these times, and turns the quick way off.
    ways = InputSettings(), InputSettings(timezone="UTC")
    quick, general = (ReadingDecoder(way).decode([record(message, key)]) for way in ways)
    assert quick == general


VALUES = st.floats(-1e8, 1e8, allow_subnormal=False)


@settings(seeded, max_examples=25)
@given(
    st.fixed_dictionaries({"temp": VALUES, "rpm": st.none() | VALUES, "Flow": st.none() | VALUES}),
    st.integers(1_000_000_000, 4_000_000_000),
    st.text("abc-7é", min_size=1, max_size=6),
)
def test_every_format_gives_the_same_features(registry, features, seconds, source):
    expected = [np.nan if features[name] is None else features[name] for name in sorted(features)]
    for name, (layout, value) in every_format(registry, source, seconds, features).items():
        shared = {"registry": {"url": registry.url}} if "format" in layout else {}
        [reading], _ = ReadingDecoder(InputSettings(**layout, **shared)).decode([record(value)])
        rows = FeatureReader(ModelSettings(include=list(features))).read([reading])
        assert (reading.source, reading.time) == (source, pytest.approx(seconds, abs=1e-6)), name
        np.testing.assert_array_equal(rows.matrix, [expected], name)
