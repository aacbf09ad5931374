"""A history with the incidents that really happened in it, and how both are read from files."""

import logging
import re
import reprlib
import unicodedata
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from math import isnan
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from siameseduo.errors import InputError
from siameseduo.learning.method import Floats, Mask
from siameseduo.names import known_source
from siameseduo.settings.model import ModelSettings
from siameseduo.setup.history import History
from siameseduo.setup.labelled_rows import read_for_model
from siameseduo.setup.work_orders import options_for_orders
from siameseduo.tables import Table, TableOptions, read_cells, read_table
from siameseduo.tables.files import naming
from siameseduo.tables.spans import read_spans

log = logging.getLogger(__name__)

SCORED = "scored"
ROUNDING = 1e-3  # seconds; an event's time has been through text
_OUTAGE = 10  # a gap of more than so many usual steps between readings is not watched time


@dataclass(frozen=True)
class Incident:
    """Something that really happened to a source, as a list of incidents or a work order says."""

    source: str
    start: float
    end: float
    signals: frozenset[str] = frozenset()  # those blamed for it, if any are
    label: str = field(default="", compare=False)


@dataclass(frozen=True)
class Trial:
    """A history, its incidents, and the part of it in which events count.

    Only `history` may be shown to a model. The rest is for the judge.
    """

    history: History
    incidents: Sequence[Incident]
    scored: Mask  # for each reading of the history

    @classmethod
    def of_orders(cls, history: History, is_fault: Callable[[str], bool]) -> Self:
        """Each work order for a fault is an incident, if it holds any reading."""
        orders = (history.orders[at] for at in np.unique(history.holders[history.faulty(is_fault)]))
        faults = [Incident(o.source, o.start, o.end, label=o.label) for o in orders]
        return cls(history, faults, np.ones(len(history), bool))

    def is_scored(self, source: str, time: float) -> bool:
        """Whether the source's latest reading at that time is."""
        rows = self.history.rows.get(source)
        if rows is None:
            return False
        passed = self.history.times[rows].searchsorted(time + ROUNDING, "right")
        return bool(passed and self.scored[rows[passed - 1]])

    def seconds_watched(self, sources: Iterable[str]) -> tuple[float, float]:
        """The sources' scored time without its outages, and how much of it was healthy."""
        watched = healthy = 0.0
        for source in sorted(sources):
            rows = self.history.rows[source]
            times, steps = self.history.times[rows[:-1]], np.diff(self.history.times[rows])
            if not steps.any():
                continue
            steps = (
                np.minimum(steps, _OUTAGE * np.median(steps[steps > 0])) * self.scored[rows[:-1]]
            )
            watched += float(steps.sum())
            for each in (each for each in self.incidents if each.source == source):
                steps[times.searchsorted(each.start) : times.searchsorted(each.end, "right")] = 0
            healthy += float(steps.sum())
        return watched, healthy


def read_trial(
    history: Path,
    incidents: Path,
    options: TableOptions | None = None,
    incidents_time_format: str | None = None,
) -> Trial:
    """A column `scored` is taken out of the history. Without one, every reading is scored."""
    options = options or TableOptions()
    listed = read_incidents(incidents, options_for_orders(options, incidents_time_format, True))
    table, flags = _read_readings(history, options)
    with naming(history):
        if table.times is None:
            raise InputError("incidents need each reading's time: give --time-column")
        if table.sources is None:
            named = {incident.source for incident in listed} or {""}
            if len(named) > 1:
                raise InputError("the incidents name several sources: give --source-column")
            table.sources = [named.pop()] * len(table.times)
        readings = History(table, [])
    by_time = np.argsort(table.times, kind="stable")
    scored = flags[by_time[~np.isnan(table.features[by_time]).all(axis=1)]] == 1
    trial = Trial(readings, listed, scored)
    with naming(incidents):
        return replace(trial, incidents=_that_can_be_caught(trial, incidents))


def read_incidents(path: Path, options: TableOptions | None = None) -> list[Incident]:
    """From the columns `from` and `to`, and perhaps `source`, `signals` and `label`.

    Rows labelled `normal` are left out, so that a file of work orders will do.
    """
    options = options or TableOptions()
    cells = read_cells(path, options).dropna(how="all")
    with naming(path):
        texts = (
            _column(
                cells, options.ranges_source_column or "source", options.source_column or "source"
            ),
            _column(cells, "signals"),
            _column(cells, "label"),
        )
        rows = zip(
            cells.index,
            *(times.tolist() for times in read_spans(cells, options)),
            *([""] * len(cells) if each is None else each.fillna("") for each in texts),
            strict=True,
        )
        incidents = []
        for line, start, end, source, signals, label in rows:
            if isnan(start) or isnan(end):
                raise InputError(f"line {line}: the incident has no beginning or no end")
            if end < start:
                raise InputError(f"line {line}: the incident ends before it begins")
            if label.casefold() != "normal":
                incidents.append(Incident(_composed(source), start, end, _names_in(signals), label))
    return list(dict.fromkeys(incidents))


def _column(cells: pd.DataFrame, *names: str) -> "pd.Series[str] | None":
    for name in map(str.casefold, names):
        if list(cells.columns).count(name) > 1:
            raise InputError(f"two columns are named {name!r}")
        if name in cells:
            return cells[name].astype("str")
    return None


def _composed(text: str) -> str:
    return unicodedata.normalize("NFC", text)


def _names_in(cell: str) -> frozenset[str]:
    """Spaces part the names, unless a comma or a semicolon does."""
    names = re.split("[,;]", cell) if re.search("[,;]", cell) else cell.split()
    return frozenset(_composed(name.strip()) for name in names if name.strip())


def _read_readings(path: Path, options: TableOptions) -> tuple[Table, Floats]:
    options = replace(options, label_column="none")
    table = read_for_model(path, options, ModelSettings(), None, True, is_one_source=True)
    name = next((n for n in (*table.names, *table.left_out) if n.casefold() == SCORED), None)
    if name is None or table.left_out.get(name) == "ignored":
        return table, np.ones(len(table.features))
    if name in table.names:
        place = table.names.index(name)
        flags, table.features = table.features[:, place], np.delete(table.features, place, axis=1)
        del table.names[place]
    else:
        source = table.columns["source"] if table.has_found_source else options.source_column
        only_flags = replace(options, source_column=source, feature_columns=[name])
        flags = read_table(path, only_flags, is_trial=True).features[:, 0]
    if not (valid := np.isin(flags, (0, 1))).all():
        raise InputError(f"{path}: reading {valid.argmin() + 1}: {name!r} is not true or false")
    if not table.names:
        raise InputError(f"{path}: no column holds a signal")
    return table, flags


def of_sources(incidents: Sequence[Incident], sources: Collection[str]) -> list[Incident]:
    """The incidents, each under its source's name as the readings spell it."""
    names = {name: known_source(name, sources) for name in {each.source for each in incidents}}
    if len(sources) == 1:  # either file may then leave it unnamed
        [only] = sources
        names = dict.fromkeys(names, only) if len(names) == 1 and not only else names
        names[""] = only
    return [replace(each, source=names[each.source]) for each in incidents]


def _that_can_be_caught(trial: Trial, path: Path) -> list[Incident]:
    """Those that overlap their source's scored time."""
    history, incidents = trial.history, of_sources(trial.incidents, trial.history.rows)
    if unknown := sorted({each.source for each in incidents} - set(history.rows)):
        if not unknown[0]:
            raise InputError("the history has several sources, so each incident needs a 'source'")
        known = reprlib.repr(list(history.rows))
        raise InputError(f"the history has no source {unknown[0]!r}; it has {known}")
    if absent := sorted({name for each in incidents for name in each.signals} - {*history.names}):
        log.warning("%s: the history has no signals %s", path, reprlib.repr(absent))
    times = {name: history.times[rows[trial.scored[rows]]] for name, rows in history.rows.items()}
    kept = [
        each
        for each in incidents
        if len(own := times[each.source]) and each.end >= own[0] and each.start <= own[-1]
    ]
    if left_out := len(incidents) - len(kept):
        log.warning(
            "%s: %d incidents lie outside the scored time, and are left out", path, left_out
        )
    return kept
