"""Prediction messages, a batch at a time.

A dict and a JSON call for each reading would cost more than scoring it. So the digits of all the
times and probabilities are written at once into rows of a template, and only names go singly.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from orjson import dumps

from siameseduo.model.scoring import Scored
from siameseduo.times import FIRST, LAST

_MILLION = 1_000_000
_THOUSANDS = np.array([list(b"%03d" % number) for number in range(1000)], np.uint8)
_OPENING = b'"timestamp":"'
_SECOND = slice(len(_OPENING), len(_OPENING) + len("2026-01-01T00:00:00"))


def encode_predictions(model: str, scored: Scored) -> list[bytes]:
    """Probabilities have six decimals."""
    readings = scored.rows.readings
    rows = _numbers([reading.time for reading in readings], scored)
    about = b',"model":%b,"model_version":%d,"source":' % (dumps(model), scored.version)
    labels = {label: b',"label":%b,' % dumps(label) for label in (None, *scored.classes)}
    ends = b"false}", b"true}"
    join = b"".join
    return [
        join((b'{"id":', dumps(one.id), about, dumps(one.source), labels[label], row, ends[novel]))
        for one, label, row, novel in zip(readings, scored.labels, rows, scored.novel, strict=True)
    ]


def _numbers(times: Sequence[float], scored: Scored) -> list[bytes]:
    template, units, decimals = _template(tuple(scored.classes))
    rows = np.tile(template, (len(times), 1))
    seconds, fraction = np.divmod(np.rint(np.clip(times, FIRST, LAST) * 1e6).astype(int), _MILLION)
    distinct, which = np.unique(seconds, return_inverse=True)
    rows[:, _SECOND] = distinct.view("datetime64[s]").astype("S19")[:, None].view(np.uint8)[which]

    millionths = np.rint(np.fmax(scored.probabilities, 0) * np.float64(_MILLION)).astype(np.int32)
    rows[:, units] += millionths >= _MILLION
    fractions = np.column_stack([fraction.astype(np.int32), millionths % _MILLION])
    halves = np.stack(np.divmod(fractions, 1000), axis=2)
    rows[:, decimals] = _THOUSANDS.take(halves, axis=0).reshape(len(rows), -1)
    return list(rows.view(f"S{len(template)}").ravel().tolist())


@lru_cache(4096)
def _template(classes: tuple[str, ...]) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any]]:
    """Its bytes, where each probability's unit goes, and where all the decimals go."""
    text = _OPENING + b'2026-01-01T00:00:00.000000Z","probabilities":{'
    units: list[int] = []
    for name in classes:
        text += b"," * bool(units) + dumps(name) + b":"
        units.append(len(text))
        text += b"0.000000"
    points = np.array([_SECOND.stop, *(unit + 1 for unit in units)])
    decimals = (points[:, None] + np.arange(1, 7)).ravel()
    return np.frombuffer(text + b'},"novel":', np.uint8), np.array(units, int), decimals
