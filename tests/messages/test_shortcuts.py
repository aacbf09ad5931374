import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from siameseduo.messages.shortcuts import shortcuts_for
from siameseduo.messages.topic_reader import TopicReader
from siameseduo.settings.input import Layout
from tests.messages.producers import record

LONG = {"format": "json", "prefix": "tag", "features": "value"}
LAYOUTS = [
    LONG,
    LONG | {"source": "labels.instance", "time": "t", "quality": "q", "model": "=m"},
    LONG
    | {"source": "@key", "id": "@offset", "time": "@time", "quality": "q", "good_quality": [0]},
    {"format": "prometheus", "exclude_labels": ["site"]},
    {"format": "prometheus", "source": "labels.site", "model": "labels.job"},
    {"format": "json", "source": "tag", "time": "t", "id": "@offset"},
    {"format": "json", "source": "@key", "time": "@time"},
]
USUAL = {"tag": "a", "name": "a", "value": 1.5, "t": 1_750_000_000, "q": 192}
USUAL["labels"] = {"instance": "i", "job": "j", "site": "s", "disk": "d"}
SAMPLE = {"name": "a", "labels": USUAL["labels"], "value": "1", "timestamp": "2025-06-01T00:00:00Z"}
ODD = st.sampled_from(
    [None, 0, 1, True, 2.5, "", "x" * 300, "Bad", "2025-01-01T00:00:00Z", [], {"a": 1}]
)
NAMES = st.sampled_from([*USUAL, "id", "model", "source", "timestamp", "features", "kind"])


@pytest.mark.parametrize("layout", LAYOUTS, ids=range(len(LAYOUTS)))
@settings(max_examples=150, derandomize=True, deadline=None)
@given(
    st.dictionaries(NAMES, ODD, max_size=2),
    st.sets(NAMES, max_size=1),
    st.sampled_from([None, b"k", b"\xff"]),
)
def test_a_shortcut_gives_what_the_long_way_does(layout, changed, dropped, key):
    reader = TopicReader(Layout(**layout), None)
    shortcut = shortcuts_for(reader, has_registry=False).one
    usual = SAMPLE if layout["format"] == "prometheus" else USUAL
    assert shortcut(record(usual, b"k"))
    message = {name: value for name, value in (usual | changed).items() if name not in dropped}
    if reading := shortcut(given := record(json.dumps(message).encode(), key)):
        assert ([reading], None) == reader.read(given)
