"""A file of work orders: one range label a row."""

import logging
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import isnan
from pathlib import Path
from typing import Any

import pandas as pd

from siameseduo.errors import InputError
from siameseduo.messages.labels import range_id, timed_messages
from siameseduo.messages.readings import Features
from siameseduo.messages.values import number
from siameseduo.model.labels.ranges import KEPT
from siameseduo.names import class_name, name_text
from siameseduo.tables import TableOptions, parse_times, read_cells
from siameseduo.tables.files import naming
from siameseduo.times import format_time

log = logging.getLogger(__name__)

_DATE_ALONE = r"\w+[-/. ]+\w+[-/., ]+\d+"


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
    cells = read_cells(path, options).dropna(how="all").rename(columns=_plain)
    with naming(path):
        if len(cells) > KEPT:
            raise InputError(f"it has more than {KEPT:,} ranges, which is the limit")
        sources = _needed(cells, "source", options.source_column)
        labels = _needed(cells, "label", options.label_column)
        starts, ends = _needed(cells, "from", "start"), _needed(cells, "to", "end")
        if "%" not in (options.time_format or ""):  # both ends are included, so all of a last day
            ends = ends.mask(ends.str.fullmatch(_DATE_ALONE, na=False), ends + " 23:59:59.999")
        times = (starts, ends, _column(cells, "labelled_at"))
        notes = (_ids(cells), _column(cells, "labelled_by"), _column(cells, "pinned"))
        rows = zip(
            cells.index,
            *(column.fillna("") for column in (sources, labels, *notes)),
            *(parse_times(column, options, require_zone=True).tolist() for column in times),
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


def _needed(cells: pd.DataFrame, name: str, other: str | None) -> "pd.Series[str]":
    for each in (name, _plain(other or name)):
        if each in cells:
            return _column(cells, each)
    found = ", ".join(f"{title!r:.30}" for title in cells.columns[:8])
    raise InputError(f"ranges need a column {name!r}; it has {found}")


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
