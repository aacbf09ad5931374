import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from siameseduo.checks.classifier.reader import FeatureReader
from siameseduo.messages.readings import ReadingDecoder
from siameseduo.messages.records import Record
from siameseduo.messages.shapes import Numbers
from siameseduo.settings.input import InputSettings
from siameseduo.settings.model import ModelSettings
from tests.messages.producers import record

FEATURES = {f"signal {n}": n + 0.5 for n in (7, 1, 2, 3, 4, 5, 6)} | {"total": 12}
HEAD = {"id": "r", "source": "pump", "timestamp": "2026-01-01T00:00:00Z"}
ODD = st.sampled_from([None, 0, -1, 2**60, 1e300, True, "3", "off", "Bad", "word", [1], {"a": 1}])
ODD |= st.sampled_from(
    ["", "x" * 300, 2**70, 1.75e9, "2026-01-01 00:00:00", "2026-06-30t23:59:60z"]
)
LAYOUTS = [
    {},
    {"format": "json", "time": "timestamp", "timezone": "Europe/Paris"},
    {"format": "json", "source": "@key", "id": "@offset", "model": "=m", "time": "@time"},
]
NAMES = st.sampled_from([*FEATURES, *HEAD, "model", "new", 'quo"te', "features", "fields"])
KEYS = st.sampled_from([b"k", None, b"", b"\xff", b"x" * 300])
CHANGE = st.tuples(st.dictionaries(NAMES, ODD, max_size=2), st.sets(NAMES, max_size=1), KEYS)


def read(records, layout, model, packs):
    readings, refusals = ReadingDecoder(InputSettings(**layout), packs).decode(records)
    reader = FeatureReader(ModelSettings(**model))
    rows = reader.read(readings)
    heads = [(each.id, each.model, each.source, each.time) for each in rows.readings]
    causes = [cause for _, cause in (*refusals, *rows.refused)]
    return readings, (heads, np.nan_to_num(rows.matrix, nan=-7).tolist(), causes, reader.counts)


@pytest.mark.parametrize("model", [{}, {"counters": ["total"], "missing": [-1]}, {"missing": [-1]}])
@pytest.mark.parametrize("layout", LAYOUTS)
@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.booleans(), st.sets(st.sampled_from(["id", "source"])), st.lists(CHANGE, max_size=4))
def test_packed_numbers_give_the_rows_that_dicts_do(layout, model, is_nested, absent, changes):
    absent = set(HEAD) if layout.get("id") else absent

    def message(changed=(), dropped=(), key=b"k"):
        dropped = {*dropped, *absent}
        fields = {k: v for k, v in (HEAD | FEATURES | dict(changed)).items() if k not in dropped}
        head = {name: fields.pop(name) for name in (*HEAD, "model") if name in fields}
        return record(
            json.dumps(head | ({"features": fields} if is_nested else fields)).encode(), key
        )

    messages = [message(), *(message(*change) for change in changes), message()]
    (readings, packed), (_, plain) = (read(messages, layout, model, p) for p in (True, False))
    assert type(readings[-1].features) is Numbers
    assert packed == plain


def test_a_model_can_begin_with_packed_numbers_and_hears_of_a_new_field():
    decoder, reader = ReadingDecoder(InputSettings(), packs=True), FeatureReader(ModelSettings())
    for fields in (FEATURES, FEATURES | {"new": 1}):
        last = decoder.decode([record(json.dumps(HEAD | fields).encode())] * 300)[0][-1]
        assert (type(last.features), dict(last.features)) == (Numbers, fields)
        assert reader.read([last]).matrix.tolist() == [[v for _, v in sorted(FEATURES.items())]]
    assert reader.notices.new_fields == {"new": "new"}


def test_topics_that_take_turns_keep_their_order_and_one_bad_message_spoils_no_other():
    def message(number):
        fields = FEATURES if number % 2 else {"flow": 1, "heat": 2}
        odd = {7: {"timestamp": "noon"}, 8: {"flow": "off"}}.get(number, {})
        value = json.dumps(HEAD | fields | {"id": number} | odd).encode()
        return Record(f"plant-{number % 2}", 0, number, 0, None, b"{" if number == 9 else value)

    decoder = ReadingDecoder(InputSettings(), packs=True)
    readings, refusals = decoder.decode([*map(message, range(400))])
    assert [int(each.id) for each in readings] == [n for n in range(400) if n not in (7, 9)]
    assert [each.id for each in readings if type(each.features) is not Numbers] == ["8"]
    assert [refused.offset for refused, _ in refusals] == [7, 9]
