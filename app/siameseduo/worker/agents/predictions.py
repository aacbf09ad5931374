"""Prediction messages, a batch at a time.

A dict and a JSON call for each reading would cost more than scoring it. So the digits of all the
times and probabilities are written at once into rows of a template.
"""

from collections.abc import Sequence
from functools import lru_cache
from itertools import repeat

import numpy as np
from orjson import OPT_INDENT_2, dumps

from siameseduo.learning.jit import kernel
from siameseduo.learning.method import Bytes, Floats, Integers
from siameseduo.model.scoring import Scored
from siameseduo.times import FIRST, LAST

_MILLION = 1_000_000
_THOUSANDS = np.array([list(b"%03d" % number) for number in range(1000)], np.uint8)
_OPENING = b'"timestamp":"'
_POINT = len(_OPENING) + len("2026-01-01T00:00:00")
_SECOND = slice(len(_OPENING), _POINT)


def encode_predictions(model: str, scored: Scored) -> list[bytes]:
    """Probabilities have six decimals."""
    readings = scored.rows.readings
    rows = numbers([reading.time for reading in readings], scored.classes, scored.probabilities)
    about = b',"model":%b,"model_version":%d,"source":' % (dumps(model), scored.version)
    labels = {label: b',"label":%b,' % dumps(label) for label in (None, *scored.classes)}
    ends = b"false}", b"true}"
    columns = (
        repeat(b'{"id":'),
        _quoted([reading.id for reading in readings]),
        repeat(about),
        _quoted([reading.source for reading in readings]),
        map(labels.__getitem__, scored.labels),
        rows,
        map(ends.__getitem__, scored.novel),
    )
    return list(map(b"".join, zip(*columns, strict=False)))


def _quoted(texts: list[str]) -> list[bytes]:
    """Each as JSON, in one call. JSON has no line break within a string."""
    return dumps(texts, option=OPT_INDENT_2)[4:-2].split(b",\n  ")


def numbers(times: Sequence[float], classes: Sequence[str], chances: Floats) -> list[bytes]:
    template, units = _template(tuple(classes))
    rows = np.tile(template, (len(times), 1))
    seconds, fraction = np.divmod(np.rint(np.clip(times, FIRST, LAST) * 1e6).astype(int), _MILLION)
    distinct, which = np.unique(seconds, return_inverse=True)
    rows[:, _SECOND] = distinct.view("datetime64[s]").astype("S19")[:, None].view(np.uint8)[which]

    _write_decimals(rows, fraction, np.array(chances, np.float64, order="C"), units)
    return list(rows.view(f"S{len(template)}").ravel().tolist())


@kernel
def _write_decimals(rows: Bytes, microseconds: Integers, chances: Floats, units: Integers) -> None:
    for row in range(len(rows)):
        _write_six(rows, row, _POINT, microseconds[row])
        for label, unit in enumerate(units):
            chance = chances[row, label]
            millionths = int(np.rint(chance * _MILLION)) if chance > 0 else 0
            rows[row, unit] += millionths >= _MILLION
            _write_six(rows, row, unit + 1, millionths % _MILLION)


@kernel
def _write_six(rows: Bytes, row: int, point: int, number: int) -> None:
    high, low = divmod(number, 1000)
    for digit in range(3):
        rows[row, point + 1 + digit] = _THOUSANDS[high, digit]
        rows[row, point + 4 + digit] = _THOUSANDS[low, digit]


@lru_cache(4096)
def _template(classes: tuple[str, ...]) -> tuple[Bytes, Integers]:
    """Its bytes, and where each probability's unit goes."""
    text = _OPENING + b'2026-01-01T00:00:00.000000Z","probabilities":{'
    units: list[int] = []
    for name in classes:
        text += b"," * bool(units) + dumps(name) + b":"
        units.append(len(text))
        text += b"0.000000"
    return np.frombuffer(text + b'},"novel":', np.uint8), np.array(units, int)
