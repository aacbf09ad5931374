"""Reads some of a source's signals from Kafka, as the checks read them."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain
from math import isfinite

import numpy as np
from confluent_kafka.admin import AdminClient

from siameseduo.checks.classifier.reader import FeatureReader, batches
from siameseduo.console.api.words import finds
from siameseduo.errors import InputError
from siameseduo.kafka.readings.ranges import Wanted, searching
from siameseduo.learning.method import Floats
from siameseduo.messages.records import Reading
from siameseduo.messages.values import state_code
from siameseduo.settings import Settings
from siameseduo.signals.intake import Intake
from siameseduo.signals.schema import Schema
from siameseduo.signals.table import SignalTable, SourceSignals
from siameseduo.signals.trends import SIGNALS

_POINTS = 720
_RECORDS = 300_000  # for each pass of the search, since a person waits


@dataclass(frozen=True)
class Found:
    """A source's readings in a span, in time order."""

    times: Floats
    columns: dict[str, Floats]  # of the few signals chosen
    words: dict[str, list[str]]  # that each state's values stand for
    names: list[str]  # of all its signals
    sampled: bool  # whether only stretches of the span were read


def read_signals(
    settings: Settings,
    admin: AdminClient,
    schema: Schema | None,
    wanted: Wanted,
    first: Sequence[str],
    search: str | None,
    most: int | None = None,
) -> Found:
    """Those of `first` that it has, and then others that fit the `search`, if there is one."""
    own, table = settings.for_model(wanted.model), SignalTable()
    intake, source = Intake(own, table, Counter()), table.add("")
    times: list[float] = []
    parts: dict[str, list[tuple[int, Floats]]] = {name: [] for name in first[:SIGNALS]}
    with searching(admin, settings, wanted, most or _RECORDS) as kafka:
        readings = chain.from_iterable(kafka.readings())
        within = (each for each in readings if wanted.start <= each.time <= wanted.end)
        for moments, rows in _rows(FeatureReader(own, schema), intake, source, within):
            for name, place in source.layout.places.items():
                has_room = len(parts) < 2 * SIGNALS and search is not None
                if name in parts or (has_room and finds(search or "", [name])):
                    parts.setdefault(name, []).append((len(times), rows[:, place].copy()))
            times += moments
    order, columns = np.argsort(times, kind="stable"), {}
    for name in [name for name, own_parts in parts.items() if own_parts][:SIGNALS]:
        column = np.full(len(times), np.nan)
        for start, values in parts[name]:
            column[start : start + len(values)] = values
        columns[name] = column[order]
    names = list(source.layout.places)
    return Found(np.array(times)[order], columns, source.words, names, kafka.sampled)


def _rows(
    reader: FeatureReader, intake: Intake, source: SourceSignals, readings: Iterable[Reading]
) -> Iterator[tuple[list[float], Floats]]:
    """In batches: times, and a value for each of the source's places so far."""
    for batch, is_last in batches(reader.in_order(readings)):
        times, rows = [], []
        for reading in reader.prepared(batch, is_last)[0]:
            with suppress(InputError):  # the worker has made it a dead letter
                rows.append(intake.read(reading.features, source, reading.time))
                times.append(reading.time)
        if rows:
            values = intake.batch([source.slot] * len(rows), times, rows).raw
            yield times, values.reshape(len(rows), -1)


def thinned(times: Floats, values: Floats, most: int = _POINTS) -> tuple[Floats, Floats]:
    """Each stretch keeps its lowest and its highest value, so no spike is lost.

    >>> thinned(np.arange(8.0), np.array([[1, 1, 9, 1, 1, 0, 1, 1.0]]).T, 4)[1].ravel().tolist()
    [1.0, 9.0, 0.0, 1.0]
    """
    if len(times) <= most:
        return times, values
    edges = np.linspace(0, len(times), most // 2 + 1).astype(int)
    low, high = (each.reduceat(values, edges[:-1]) for each in (np.fmin, np.fmax))
    falls = (values[edges[:-1]] > values[edges[1:] - 1])[:, None]
    pairs = np.where(falls, np.stack([high, low], 1), np.stack([low, high], 1))
    ends = np.stack([times[edges[:-1]], times[edges[1:] - 1]], 1)
    return ends.ravel(), pairs.reshape(-1, values.shape[1])


def points_of(times: Floats, values: Floats, most: int = _POINTS) -> list[tuple[float, float]]:
    """One signal's times and values, where it has any, thinned for a chart."""
    is_known = np.isfinite(values)
    times, kept = thinned(times[is_known], values[is_known, None].astype(float), most)
    digits = 7 if values.dtype == np.float32 else 12  # more would only be rounding
    return [(t, float(f"{v:.{digits}g}")) for t, v in zip(times.tolist(), kept[:, 0], strict=True)]


def coded(words: Iterable[str]) -> list[tuple[float, str]]:
    """A state's words, each with the number that the classifier sees for it."""
    return [(code, word) for word in words if isfinite(code := state_code(word))]
