"""The rows of readings whose features came as packed numbers."""

from collections.abc import Sequence
from itertools import compress
from typing import Any

import numpy as np

from siameseduo.learning.method import Floats
from siameseduo.messages.shapes import Numbers
from siameseduo.signals.schema import Schema, Skipped


def matrix_of(
    schema: Schema, rows: Sequence[Any], skipped: Skipped
) -> tuple[Floats, dict[int, str]]:
    """As `Schema.matrix`."""
    names = next((row.names for row in rows if type(row) is Numbers), None)
    if names is None:
        return schema.matrix(rows, skipped)
    places = {name: place for place, name in enumerate(names)}
    fits = schema.named and not schema.flags and all(name in places for name in schema.names)
    is_packed = np.array([fits and type(row) is Numbers and row.names is names for row in rows])
    packed = b"".join([row.packed for row in compress(rows, is_packed.tolist())])
    columns = [places.get(name, 0) for name in schema.names]
    taken = schema.cleaned(np.frombuffer(packed).reshape(-1, len(names)).take(columns, axis=1))
    if is_packed.all():
        return taken, {}
    others = np.flatnonzero(~is_packed).tolist()
    given = [row.as_dict() if type(row := rows[at]) is Numbers else row for at in others]
    rest, causes = schema.matrix(given, skipped)
    causes = {others[index]: cause for index, cause in causes.items()}
    is_packed = np.delete(is_packed, list(causes))
    matrix = np.empty((len(is_packed), len(columns)))
    matrix[is_packed], matrix[~is_packed] = taken, rest
    return matrix, causes
