"""A file of work orders: one range label a row."""

import logging
import re
import unicodedata
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from math import isnan
from pathlib import Path
from typing import Any

import pandas as pd

from siameseduo.errors import InputError
from siameseduo.messages import roles
from siameseduo.messages.labels import range_id, timed_messages
from siameseduo.messages.readings import Features
from siameseduo.messages.values import number
from siameseduo.model.labels.ranges import KEPT
from siameseduo.names import class_name, known_source, name_text
from siameseduo.tables import TableOptions, parse_times, read_cells
from siameseduo.tables.files import naming
from siameseduo.tables.lookup import find_column
from siameseduo.tables.spans import read_spans
from siameseduo.times import format_time

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class WorkOrder:
    id: str
    source: str
    start: float
    end: float
    label: str
    line: int = 0  # 0 if it is in no file
    by: str | None = None
    labelled_at: float | None = None
    pinned: bool | None = None

    @property
    def place(self) -> str:
        return f"line {self.line}" if self.line else f"the time of {self.id!r}, between ranges"

    def of_source(self, source: str) -> "WorkOrder":
        has_own_id = self.id != range_id(self.source, self.start, self.end)
        id = self.id if has_own_id else range_id(source, self.start, self.end)
        return self if source == self.source else replace(self, id=id, source=source)

    def message(
        self, model: str, sample: Sequence[tuple[float, Features]] | None = None
    ) -> dict[str, Any]:
        """For the labels topic."""
        times = {"from": self.start, "to": self.end, "labelled_at": self.labelled_at}
        message = {
            "id": self.id,
            "model": model,
            "source": self.source,
            "label": self.label,
            "labelled_by": self.by,
            "pinned": self.pinned,
            "readings": None if sample is None else timed_messages(sample),
        } | {key: format_time(time) for key, time in times.items() if time is not None}
        return {key: value for key, value in message.items() if value is not None}


def respelt(orders: Sequence[WorkOrder], known: Collection[str]) -> list[WorkOrder]:
    """Planning systems pad equipment numbers, and write names in capitals."""
    spellings = {name: known_source(name, known) for name in {order.source for order in orders}}
    return [order.of_source(spellings[order.source]) for order in orders]


def options_for_orders(
    options: TableOptions, time_format: str | None, beside_history: bool
) -> TableOptions:
    """Beside a history, the flags about a file's layout are the history's alone."""
    options = replace(options, time_format=time_format or options.time_format)
    if beside_history:
        return replace(options, separator=None, header_row=None, sheet=None)
    return options


def read_orders(path: Path, options: TableOptions) -> list[WorkOrder]:
    """Longest first. Given in that order, the shorter of two holds their overlap."""
    as_read = read_cells(path, options).dropna(how="all")
    cells = as_read.rename(columns=_plain)
    with naming(path):
        if len(cells) > KEPT:
            raise InputError(f"it has more than {KEPT:,} ranges, which is the limit")
        sources, labels = _sources(cells, options), _labels(cells, options)
        given_at = parse_times(_column(cells, "labelled_at"), options, require_zone=True)
        times = (*read_spans(as_read, options), given_at)
        notes = (_ids(cells), _column(cells, "labelled_by"), _column(cells, "pinned"))
        rows = zip(
            cells.index,
            *(column.fillna("") for column in (sources, labels, *notes)),
            *(column.tolist() for column in times),
            strict=True,
        )
        orders: dict[str, WorkOrder] = {}
        for line, source, label, id, by, pinned, start, end, when in rows:
            if not label or isnan(end):
                log.warning("%s: line %d is left out: it has no label or no end yet", path, line)
                continue
            try:
                order = replace(
                    _order(id, source, start, end, label),
                    line=line,
                    by=name_text(" ".join(by.split()), "labelled_by") or None,
                    labelled_at=None if isnan(when) else when,
                    pinned=number(pinned) == 1 if pinned else None,
                )
                first = orders.setdefault(order.id, order)
                if _claim(first) != _claim(order):
                    same = "id" if id else "source and times"
                    raise InputError(f"line {first.line} has the same {same}, but differs")
            except InputError as error:
                raise InputError(f"line {line}: {error}") from error
        if not orders:
            raise InputError("it has no ranges")
    return sorted(orders.values(), key=lambda order: order.start - order.end)


def _plain(title: str) -> str:
    """`Labeled By` is `labelled_by`."""
    return re.sub(r"[\s-]+", "_", title.casefold()).replace("labeled_", "labelled_")


def _order(id: str, source: str, start: float, end: float, label: str) -> WorkOrder:
    if not source or isnan(start):
        raise InputError("it has no source or no beginning")
    if end < start:
        raise InputError("the range ends before it begins")
    source = name_text(unicodedata.normalize("NFC", source), "source")
    id = name_text(id[:200], "id") or range_id(source, start, end)
    return WorkOrder(id, source, start, end, class_name(" ".join(label.split())))


def _claim(order: WorkOrder) -> tuple[object, ...]:
    return order.source, order.start, order.end, order.label.casefold()


def _sources(cells: pd.DataFrame, options: TableOptions) -> "pd.Series[str]":
    flag = "--ranges-source-column"
    if name := options.ranges_source_column:
        return _named(cells, name, flag)
    usual = ["source", _plain(options.source_column or "source")]
    return _needed(cells, [*usual, roles.likeliest(cells.columns, roles.SOURCES)], flag)


def _labels(cells: pd.DataFrame, options: TableOptions) -> "pd.Series[str]":
    if options.label_column not in (None, "none") and "label" not in cells:
        return _named(cells, options.label_column or "", "--label-column")
    return _needed(cells, ["label"], "--label-column")


def _named(cells: pd.DataFrame, name: str, flag: str) -> "pd.Series[str]":
    titles = list(cells.columns)
    return _column(cells, titles[find_column(titles, _plain(name), flag)])


def _needed(cells: pd.DataFrame, names: list[str | None], flag: str) -> "pd.Series[str]":
    for name in names:
        if name and name in cells:
            return _column(cells, name)
    found = ", ".join(f"{title!r:.30}" for title in cells.columns[:12])
    raise InputError(f"ranges need a column {names[0]!r}; it has {found}; name one with {flag}")


def _column(cells: pd.DataFrame, name: str) -> "pd.Series[str]":
    """Empty if there is none."""
    if list(cells.columns).count(name) > 1:
        raise InputError(f"two columns are named {name!r}")
    return cells[name].astype("str") if name in cells else pd.Series(None, cells.index, "str")


def _ids(cells: pd.DataFrame) -> "pd.Series[str]":
    """Row numbers will not do: another file's would replace this one's."""
    ids = _column(cells, "id")
    numbered = any(list(ids) == list(map(str, range(n, n + len(ids)))) for n in (0, 1))
    return pd.Series(None, cells.index, "str") if numbered else ids
