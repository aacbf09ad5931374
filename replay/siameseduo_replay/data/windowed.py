"""Streams for a model with windows or joins, whose rows are each made of several readings."""

from dataclasses import replace

import numpy as np

from siameseduo.checks.classifier.reader import rows_of
from siameseduo.settings.model import ModelSettings
from siameseduo_replay.data.stream import Stream


def _rows(stream: Stream, settings: ModelSettings) -> tuple[list[int], Stream]:
    """A row has the label of its last reading."""
    kept, names, matrix = rows_of(
        settings, stream.names, stream.features, stream.sources, stream.times
    )
    return kept, Stream(stream.name, names, matrix, [stream.labels[row] for row in kept])


def windowed(
    stream: Stream, settings: ModelSettings, per_class: int, starters: Stream | None
) -> Stream:
    """Every reading stays, so that the windows fall as they would live.

    Without `starters`, the first windows of each class are taught, and so are not scored.
    """
    kept, rows = _rows(stream, settings)
    window_ends, taught = np.zeros((2, len(stream)), bool)
    window_ends[kept] = True
    if starters is None:
        chosen = rows.first_of_each_class(per_class)
        taught[np.array(kept)[chosen]] = True
    else:
        rows = _rows(starters, settings)[1]
        chosen = rows.first_of_each_class(len(rows))
    return replace(
        stream,
        starters=rows.examples(chosen),
        starter_names=rows.names,
        window_ends=window_ends,
        taught=taught,
        named=True,
    )
