"""Changes that keep an input's syntax, so that it gets past the libraries to our own code."""

import json
import random

from tests.fuzz.targets import APART

_VALUES = [
    None,
    True,
    0,
    -1,
    2**63,
    1e308,
    -1e308,
    5e-324,
    1_750_000_000,
    2**31,
    192,
    [],
    {},
    [[]],
    [{}],
]
_TEXTS = [
    "",
    " ",
    "x",
    "x" * 300,
    "off",
    "Bad",
    "1 GiB",
    "1e999",
    "9e307 PB",
    "nan",
    "0x",
    "İ",
    "a\nb",
    "²",
]
_TEXTS += [
    "00.00.0000",
    "24:00",
    "9999-12-31",
    "0001-01-01T00:00:00Z",
    "1,5",
    "1.2.3",
    "_field",
    "{",
    "*",
]
_NAMES = [
    "id",
    "source",
    "model",
    "timestamp",
    "features",
    "value",
    "quality",
    "tag",
    "name",
    "scale",
    "t",
]
_NAMES += [
    "bn",
    "bt",
    "bv",
    "s",
    "vs",
    "labels",
    "resource",
    "after",
    "op",
    "ts_ms",
    "label",
    "to",
    "values",
]


def mutated(data, seed):
    rng = random.Random(seed)
    if b"\t" not in data:
        rows = [line.split(b";" if b";" in data else b",") for line in data.split(b"\n")]
        row, cell = rng.choice(rows), str(rng.choice(_TEXTS + _NAMES + _VALUES)).encode()
        place = rng.randrange(len(row))
        for each in [row] if rng.random() < 0.7 else rows[1:]:
            each[place : place + 1] = [cell]
        return b"\n".join((b";" if b";" in data else b",").join(row) for row in rows)
    messages = data.split(APART)
    places = [rng.randrange(len(messages))] if rng.random() < 0.7 else range(len(messages))
    for place in places:
        key, _, value = messages[place].partition(b"\t")
        changed = _changed(json.loads(value), random.Random(seed))
        messages[place] = key + b"\t" + json.dumps(changed).encode()
    return APART.join(messages)


def _changed(value, rng):
    odd = rng.choice(rng.choice([_VALUES, _TEXTS]))
    if not (value and isinstance(value, dict | list)) or rng.random() < 0.1:
        return odd
    if isinstance(value, dict) and rng.random() < 0.25:
        return value | {rng.choice(_NAMES + _TEXTS): rng.choice([odd, *value.values()])}
    place = rng.choice(list(value) if isinstance(value, dict) else range(len(value)))
    if rng.random() < 0.1:
        del value[place]
    else:
        value[place] = _changed(value[place], rng)
    return value
