"""A bounded, varied sample of a time range's readings."""

import warnings
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np

from siameseduo.learning.method import Floats
from siameseduo.messages.readings import Features, Reading
from siameseduo.model.features import FeatureReader
from siameseduo.model.schema import Schema
from siameseduo.model.settings import ModelSettings

_HELD = 2000


@dataclass(frozen=True)
class Sample:
    readings: list[tuple[float, Features]]
    earliest: float  # of all the readings seen, within the range or not


def batched(readings: Iterable[Reading]) -> Iterator[list[Reading]]:
    rest = iter(readings)
    while batch := list(islice(rest, _HELD)):
        yield batch


def sample_of(
    batches: Iterable[Sequence[Reading]],
    settings: ModelSettings,
    schema: Schema | None,
    start: float,
    end: float,
) -> Sample:
    """From one source's readings, windowed as the model's are. Unusable ones are passed over."""
    reader, sampler, earliest = FeatureReader(settings), _Sampler(), float("inf")
    reader.schema = schema
    for readings in batches:
        rows = reader.read(readings)
        times = [reading.time for reading in rows.readings]
        inside = [row for row, time in enumerate(times) if start <= time <= end]
        sampler.add([times[row] for row in inside], rows.matrix[inside])
        earliest = min([earliest, *times])
    chosen, schema = sampler.sample(settings.range_examples), reader.schema
    return Sample([(time, schema.features(row)) for time, row in chosen if schema], earliest)


class _Sampler:
    """Holds rows evenly over the range, however long it is."""

    def __init__(self) -> None:
        self._held: list[tuple[float, Floats]] = []
        self._stride, self.seen = 1, 0

    def add(self, times: Iterable[float], rows: Iterable[Floats]) -> None:
        for time, row in zip(times, rows, strict=True):
            if self.seen % self._stride == 0:
                self._held.append((float(time), row.copy()))
            self.seen += 1
            if len(self._held) >= _HELD:
                self._held, self._stride = self._held[::2], 2 * self._stride

    def sample(self, size: int) -> list[tuple[float, Floats]]:
        """The readings nearest the centres of `size` clusters, in time order.

        Centres cover each state within the range, but pass over lone outliers.
        """
        held = sorted(self._held, key=lambda point: point[0])
        if len(held) <= size:
            return held
        from scipy.cluster.vq import kmeans2, vq

        points = np.nan_to_num(np.array([row for _, row in held])).clip(-1e100, 1e100)
        points = (points - points.mean(axis=0)) / (points.std(axis=0) + 1e-300)
        start = points[np.linspace(0, len(held) - 1, 2 * size + 1).astype(int)[1::2]]
        with warnings.catch_warnings(action="ignore"):  # of empty clusters, which do no harm
            centres, _ = kmeans2(points, start, iter=5, minit="matrix")
        return [held[index] for index in np.unique(vq(centres, points)[0])]
