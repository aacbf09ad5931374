"""A bounded, varied sample of a time range's readings."""

import warnings
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from siameseduo.checks.classifier.reader import FeatureReader, batches
from siameseduo.learning.method import Floats
from siameseduo.messages.readings import Features, Reading
from siameseduo.settings.model import ModelSettings
from siameseduo.signals.schema import Schema

_HELD, _BATCH = 2000, 512

Sample = list[tuple[float, Features]]


def timed_rows(
    readings: Iterable[Reading], reader: FeatureReader
) -> Iterator[tuple[float, Floats]]:
    """One source's readings, windowed as the model's are. Unusable ones are passed over."""
    for batch, is_last in batches(readings, _BATCH):
        rows = reader.read(batch, is_last=is_last)
        yield from zip((reading.time for reading in rows.readings), rows.matrix, strict=True)


def sample_of(
    readings: Iterable[Reading],
    settings: ModelSettings,
    schema: Schema | None,
    start: float,
    end: float,
) -> Sample:
    """From one source's readings. No window reaches outside the range."""
    reader, held, stride = FeatureReader(settings, schema), [], 1
    inside = (reading for reading in readings if start <= reading.time <= end)
    for number, (time, row) in enumerate(timed_rows(reader.in_order(inside), reader)):
        if number % stride == 0:  # evenly over the range, however long it is
            held.append((time, row.copy()))
        if len(held) >= _HELD:
            held, stride = held[::2], 2 * stride
    # People note the ends roughly, and a fault takes time to set in and to fade.
    margin = settings.range_margin * (end - start)
    held = [point for point in held if start + margin <= point[0] <= end - margin] or held
    chosen = _varied(sorted(held, key=lambda point: point[0]), settings.range_examples)
    return [(time, reader.schema.features(row)) for time, row in chosen if reader.schema]


def _varied(held: Sequence[tuple[float, Floats]], size: int) -> Sequence[tuple[float, Floats]]:
    """The readings nearest the centres of `size` clusters, which cover each state in the range."""
    if len(held) <= size:
        return held
    from scipy.cluster.vq import kmeans2, vq

    with warnings.catch_warnings(action="ignore"):  # of empty columns and empty clusters
        points = np.array([row for _, row in held]).clip(-1e100, 1e100)
        points = np.nan_to_num((points - np.nanmean(points, 0)) / np.nanstd(points, 0)).clip(-3, 3)
        start = points[np.linspace(0, len(held) - 1, 2 * size + 1).astype(int)[1::2]]
        centres, _ = kmeans2(points, start, iter=5, minit="matrix")
    return [held[index] for index in np.unique(vq(centres, points)[0])]
