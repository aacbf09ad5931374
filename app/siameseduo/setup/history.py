"""A file of past readings, seen through a list of work orders."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd

from siameseduo.checks.classifier.reader import FeatureReader
from siameseduo.checks.classifier.sampling import timed_rows
from siameseduo.errors import InputError
from siameseduo.learning.method import Floats, Integers, Mask
from siameseduo.messages.labels import range_id
from siameseduo.messages.readings import Features, Reading
from siameseduo.names import DEFAULT_MODEL, name_text
from siameseduo.settings.model import ModelSettings
from siameseduo.setup.labelled_rows import read_for_model
from siameseduo.setup.work_orders import WorkOrder, respelt
from siameseduo.signals.schema import Schema
from siameseduo.tables import Table, TableOptions
from siameseduo.tables.files import naming

UNCOVERED = -1
_NO_ROWS = np.empty(0, np.int64)


class History:
    """Its readings are in time order. Where orders overlap, the last in the list holds them."""

    def __init__(self, table: Table, orders: Sequence[WorkOrder]) -> None:
        named = {order.source for order in orders}
        if table.times is None:
            raise InputError("a history needs each reading's time: give --time-column")
        if table.sources is None and len(named) > 1:
            raise InputError("the ranges name several sources: give --source-column")
        if np.isnan(table.times).any():
            raise InputError(f"reading {np.isnan(table.times).argmax() + 1} has no time")
        by_time = np.argsort(table.times, kind="stable")
        by_time = by_time[np.asarray(~np.isnan(table.features).all(axis=1))[by_time]]
        if not len(by_time):
            raise InputError("no reading has a value")
        given = table.sources or [min(named, default="")] * len(table.times)
        self.names, self.named, self._as_sent = table.names, table.named, table.as_sent
        self.times, self.features = table.times[by_time], table.features[by_time]
        self.sources = [given[row] for row in by_time.tolist()]
        groups = pd.Series(self.sources).groupby(self.sources, sort=False).indices
        self.rows: dict[str, Integers] = {
            name_text(source, "source"): np.asarray(rows) for source, rows in groups.items()
        }
        self._times = {source: self.times[rows] for source, rows in self.rows.items()}
        self.orders: list[WorkOrder] = []
        self.holders = np.full(len(self.times), UNCOVERED)  # each reading's order, by index
        for order in respelt(orders, self.rows):
            self._add(order)

    def __len__(self) -> int:
        return len(self.times)

    def fill(self, label: str, spared: Iterable[WorkOrder] = ()) -> None:
        """Add an order for each run of a source's readings that none covers, nor one `spared`."""
        free = self.holders == UNCOVERED
        for order in spared:
            free[self.within(order)] = False
        for rows in self.runs(free):
            if free[rows[0]]:
                source, (start, end) = self.sources[rows[0]], self.times[rows[[0, -1]]].tolist()
                self._add(WorkOrder(range_id(source, start, end), source, start, end, label))

    def runs(self, values: Integers | Mask) -> Iterator[Integers]:
        """Each run of a source's readings that have the same value."""
        for rows in self.rows.values():
            yield from np.split(rows, np.flatnonzero(np.diff(values[rows])) + 1)

    def within(self, order: WorkOrder) -> Integers:
        rows, times = self.rows.get(order.source, _NO_ROWS), self._times.get(order.source, _NO_ROWS)
        return rows[times.searchsorted(order.start) : times.searchsorted(order.end, "right")]

    def held_by(self, index: int) -> Integers:
        rows = self.within(self.orders[index])
        return np.asarray(rows[self.holders[rows] == index])

    def features_of(self, row: int) -> Features:
        values: list[float] = self.features[row].tolist()
        return dict(zip(self.names, values, strict=True)) if self.named else values

    def readings(self, rows: Integers) -> Iterator[Reading]:
        for row, time in zip(rows.tolist(), self.times[rows].tolist(), strict=True):
            yield Reading(str(row), DEFAULT_MODEL, self.sources[row], time, self.features_of(row))

    def as_sent(self, rows: Integers) -> Iterator[Reading]:
        """The same readings with their states in words, as the checks take them."""
        for reading in self.readings(rows):
            if isinstance(reading.features, dict):
                reading.features = self._as_sent(reading.features)
            yield reading

    def faulty(self, is_fault: Callable[[str], bool]) -> Mask:
        """Which readings a fault's range holds."""
        faults = np.array([*(is_fault(order.label) for order in self.orders), False])
        return np.asarray(faults[self.holders])

    def first_rows(
        self, rows: Integers, reader: FeatureReader, count: int
    ) -> list[tuple[float, Floats]]:
        return list(islice(timed_rows(self.readings(rows), reader), count))

    def settled_at(self, source: str, settings: ModelSettings) -> int:
        """How many readings will have passed, at most, when the source's baseline is set."""
        if not settings.baseline:
            return 0
        first = self.first_rows(self.rows[source], FeatureReader(settings), settings.baseline)
        if len(first) < settings.baseline:
            return len(self)
        return int(self.times.searchsorted(first[-1][0], "right"))

    def _add(self, order: WorkOrder) -> None:
        self.holders[self.within(order)] = len(self.orders)
        self.orders.append(order)


def read_history(
    path: Path,
    options: TableOptions,
    orders: Sequence[WorkOrder],
    settings: ModelSettings,
    schema: Schema | None = None,
) -> History:
    unlabelled = replace(options, label_column="none")
    is_one = len({order.source for order in orders}) == 1
    table = read_for_model(path, unlabelled, settings, schema, True, is_one_source=is_one)
    with naming(path):
        return History(table, orders)
