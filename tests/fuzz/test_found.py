"""The fuzzer's targets on their seeds, on a few changes of those, and on what it has found."""

import json
from contextlib import suppress

import pytest

from tests.fuzz.mutations import mutated
from tests.fuzz.targets import APART, TARGETS, seeds

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def stream(*messages):
    return APART.join(b"k\t" + json.dumps(each).encode() for each in messages)


FOUND = [
    ("init", stream(*[{"a": "1e999", "b": 1}] * 3)),
    ("table", b"a,b\n1750000000,1\n1e999,2\n1e999,3\n"),
    ("table", b"a,b\n1e308,1\n-1e308,2\n1e308,3\n"),
]


@pytest.mark.parametrize(("name", "data"), FOUND, ids=range(len(FOUND)))
def test_what_was_found(name, data):
    TARGETS[name](data)


@pytest.mark.parametrize("name", TARGETS)
def test_seeds_and_their_changes(name):
    for data in seeds(name):
        TARGETS[name](data)
        for seed in range(10):
            changed = data[: seed * len(data) // 10]
            with suppress(ValueError):
                changed = mutated(data, seed)
            TARGETS[name](changed)
