"""A bounded, varied sample of a time range's readings."""

import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice

import numpy as np

from siameseduo.checks.classifier.reader import FeatureReader, batches
from siameseduo.errors import InputError
from siameseduo.learning.method import Floats
from siameseduo.messages.readings import Features, Reading
from siameseduo.settings.model import ModelSettings
from siameseduo.signals.fields import fields_of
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
    """From one source's readings. No window reaches outside the range.

    If the checks watch the source and it has none of the classifier's fields, the sample is one
    reading with no features. The range then names its anomalies, and gives no example.
    """
    reader, held, stride = FeatureReader(settings, schema), [], 1
    inside = (reading for reading in readings if start <= reading.time <= end)
    firsts = list(islice(inside, _BATCH))
    rows = timed_rows(reader.in_order(chain(firsts, inside)), reader)
    for number, (time, row) in enumerate(rows):
        if number % stride == 0:  # evenly over the range, however long it is
            held.append((time, row.copy()))
        if len(held) >= _HELD:
            held, stride = held[::2], 2 * stride
    is_checked = firsts and settings.checks_signals(firsts[0].source)
    if not held and is_checked and schema and _are_unlike(firsts, schema):
        return [(firsts[0].time, {})]
    # People note the ends roughly, and a fault takes time to set in and to fade.
    margin = settings.range_margin * (end - start)
    held = [point for point in held if start + margin <= point[0] <= end - margin] or held
    chosen = _varied(sorted(held, key=lambda point: point[0]), settings.range_examples)
    return [(time, reader.schema.features(row)) for time, row in chosen if reader.schema]


def _are_unlike(readings: Sequence[Reading], schema: Schema) -> bool:
    """Whether they have fields, and none that the schema takes."""
    names: set[str] = set()
    for reading in readings:
        with suppress(InputError):
            names.update(fields_of(reading.features))
    return bool(names) and names.isdisjoint([*schema.fields.names, *schema.counters])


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
