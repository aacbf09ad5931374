"""Sort a file's columns into features, labels, ids, sources and times."""

import logging
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, field
from difflib import get_close_matches
from itertools import groupby
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from siameseduo.errors import InputError
from siameseduo.messages import roles
from siameseduo.tables.files import format_of, naming, read_grid
from siameseduo.tables.grid import Grid
from siameseduo.tables.labels import find_labels, read_labels
from siameseduo.tables.numbers import NumberParser
from siameseduo.tables.options import TableOptions
from siameseduo.tables.times import parse_times
from siameseduo.tables.writing import as_written, name_as_written

log = logging.getLogger(__name__)

# What `model examples` writes beside the features, other than ids and times.
_BOOKKEEPING = {"labelled_by", "pinned", "origin", "range", "reason", "predicted"}
_USUAL_SENTINELS = (-200, -999, -9999, -32768)


@dataclass
class Table:
    names: list[str]
    features: NDArray[np.float64]
    """A row for each reading; NaN is a missing value."""
    labels: list[str | None] | None = None
    ids: list[str] | None = None
    sources: list[str] | None = None
    times: NDArray[np.float64] | None = None
    """Seconds since 1970; NaN where a row has no time."""
    named: bool = True
    """False if the file has no header, so that the features are known by position alone."""
    left_out: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    """What was guessed or skipped, which is also logged."""


def read_table(
    path: str | Path,
    options: TableOptions | None = None,
    *,
    require_zone: bool = False,
    warn_if_sorted: bool = True,
) -> Table:
    """Read a file of readings, with or without labels.

    Times that cannot be read are an error if any option about times is given, and a note if not.

    >>> _ = Path("pump.csv").write_text("Pump 7\\ntemp;rpm;label\\n71,5;1200;ok\\n96,0;n/a;hot\\n")
    >>> table = read_table("pump.csv")
    >>> table.names, table.features.tolist(), table.labels
    (['temp', 'rpm'], [[71.5, 1200.0], [96.0, nan]], ['ok', 'hot'])
    """
    options = options or TableOptions()
    with naming(path):
        grid = read_grid(Path(path), options)
        if not len(grid.lines):
            raise InputError("it has no rows of data")
        table = _Columns(grid, options).table(format_of(Path(path)) == ".tsv", require_zone)
    if warn_if_sorted and table.labels and _is_sorted(table.labels):
        table.notes.append("the rows are sorted by class, unlike a stream; --shuffle mixes them")
    if table.left_out:
        causes = [f"{name!r} ({cause})" for name, cause in table.left_out.items()]
        more = f" and {len(causes) - 12} more" if len(causes) > 12 else ""
        log.warning("%s: not features: %s%s", path, ", ".join(causes[:12]), more)
    for note in table.notes:
        log.warning("%s: %s", path, note)
    return table


def _is_sorted(labels: list[str | None]) -> bool:
    runs = [label for label, _ in groupby(filter(None, labels))]
    return 1 < len(runs) == len(set(runs)) and len(labels) >= 4 * len(runs)


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).strip().casefold()


class _Columns:
    def __init__(self, grid: Grid, options: TableOptions) -> None:
        grid.names = [unicodedata.normalize("NFC", name_as_written(name)) for name in grid.names]
        self.grid, self.options = grid, options
        self.titles = [name or f"column {index + 1}" for index, name in enumerate(grid.names)]
        self.folded = [_folded(title) for title in self.titles]
        self.ignored = self._all(options.ignore_columns, "--ignore-column")
        self.wanted = self._all(options.feature_columns, "--feature-column")
        exact = [name for name in options.feature_columns if "*" not in name]
        self.forced = self._all(exact, "--feature-column")
        self.free = [index for index in range(len(grid.names)) if index not in self.ignored]

    def table(self, is_ucr: bool, require_zone: bool) -> Table:
        grid, options = self.grid, self.options
        label = self._take(options.label_column, "--label-column")
        ids = self._take(options.id_column, "--id-column", "id")
        sources = self._take(options.source_column, "--source-column", "source")
        times = self._times(require_zone)
        if options.label_column is None:
            label = find_labels(grid, self._unclaimed(), is_ucr=is_ucr)
            self.free = [index for index in self.free if index != label]
        table = self._features()
        table.labels = None if label is None else read_labels(grid.columns[label])
        table.ids = None if ids is None else self._texts(ids)
        table.sources = None if sources is None else self._texts(sources)
        table.times = times
        return table

    def _unclaimed(self) -> list[int]:
        return [index for index in self.free if index not in self.forced]

    def _find(self, name: str, flag: str) -> int:
        """A column by its name in any case, or by its number from 1."""
        if name in self.titles:
            return self.titles.index(name)
        if _folded(name) in self.folded:
            return self.folded.index(_folded(name))
        if name.isdecimal() and 0 < int(name) <= len(self.titles):
            return int(name) - 1
        if name in ("first", "last"):
            return 0 if name == "first" else len(self.titles) - 1
        near = get_close_matches(name, self.titles, 5, 0.5) or self.titles[:8]
        raise InputError(
            f"{flag}: there is no column {name!r}; it has {', '.join(map(repr, near))}"
        )

    def _all(self, names: Iterable[str], flag: str) -> set[int]:
        found = set()
        for name in names:
            pattern = [_folded(name)]
            fitting = {i for i, title in enumerate(self.folded) if roles.matches(title, pattern)}
            found |= fitting or {self._find(name, flag)}
        return found

    def _take(self, name: str | None, flag: str, usual: str | None = None) -> int | None:
        if name is None:
            index = next((i for i in self._unclaimed() if self.folded[i] == usual), None)
        else:
            index = None if name == "none" else self._find(name, flag)
        self.free = [other for other in self.free if other != index]
        return index

    def _series(self, index: int) -> "pd.Series[str]":
        column = self.grid.columns[index].to_numpy()
        return pd.Series(column, self.grid.lines, "str", self.titles[index])

    def _texts(self, index: int) -> list[str]:
        texts = as_written(self.grid.columns[index]).fill_null("").to_pylist()
        return [unicodedata.normalize("NFC", text) for text in texts]

    def _times(self, require_zone: bool) -> NDArray[np.float64] | None:
        options = self.options
        if options.time_column is not None:
            chosen = self._take(options.time_column, "--time-column")
        else:
            timed = [i for i in self._unclaimed() if roles.role_of(self.titles[i]) == roles.TIME]
            timed = [index for index in timed if not self.folded[index].endswith("ed_at")]
            chosen = timed[0] if timed else None
        if chosen is None:
            return None
        try:
            times = parse_times(self._with_clock(chosen), options, require_zone=require_zone)
        except InputError as error:
            if require_zone or options.time_column or options.time_format or options.timezone:
                raise
            self.grid.notes.append(f"the readings have no times, since {error}")
            return None
        self.free = [index for index in self.free if index != chosen]
        return None if np.isnan(times).all() else times

    def _with_clock(self, chosen: int) -> "pd.Series[str]":
        """Join a column of dates to the time of day in the column beside it."""

        def is_clock(index: int) -> bool:
            sample = self._series(index).dropna().head(20)
            pattern = r"(?i)\d\d?(:\d\d|\.\d\d\.)[\d:.,]*\s*([ap]m|z)?"
            return len(sample) > 0 and bool(sample.str.fullmatch(pattern).all())

        for other in (chosen + 1, chosen - 1):
            if other in self.free and is_clock(other) != is_clock(chosen):
                date, clock = (chosen, other) if is_clock(other) else (other, chosen)
                days = self._series(date).str.removesuffix(" 00:00:00")
                if not days.str.contains(":").any():
                    self.free.remove(other)
                    return (days + " " + self._series(clock)).rename(self.titles[date])
        return self._series(chosen)

    def _features(self) -> Table:
        grid, options = self.grid, self.options
        left_out = {self.titles[index]: "ignored" for index in sorted(self.ignored)}
        candidates = []
        for index in self.free:
            if index not in self.forced and (cause := self._cause_in_name(index)):
                left_out[self.titles[index]] = cause
            else:
                candidates.append(index)
        columns = (grid.columns[index] for index in candidates)
        numbers = NumberParser(
            columns, options.decimal or grid.decimal, options.missing, grid.separator
        )
        kept = {}
        for index in candidates:
            title, forced = self.titles[index], index in self.forced
            values = numbers.read(title, grid.columns[index], grid.lines, insist=forced)
            if values is None:
                left_out[title] = "text"
            elif not forced and (cause := _cause_in_values(values)):
                left_out[title] = cause
            else:
                kept[title] = values
        if not kept:
            causes = ", ".join(f"{name[:40]!r} is {why}" for name, why in [*left_out.items()][:5])
            raise InputError(
                f"no column holds a feature ({causes or 'none is left'}); "
                "--separator, --header-row or --feature-column may settle it"
            )
        features = np.column_stack(list(kept.values()))
        _note_sentinels(features, grid.notes)
        names = list(kept) if grid.named else [f"x{place}" for place in range(len(kept))]
        return Table(names, features, named=grid.named, left_out=left_out, notes=grid.notes)

    def _cause_in_name(self, index: int) -> str | None:
        name = self.folded[index]
        if self.wanted and index not in self.wanted:
            return "not chosen"
        if self.grid.named and (not self.grid.names[index] or name.startswith("unnamed: ")):
            return "without a name"
        if name in _BOOKKEEPING and "label" in self.folded:
            return "a note on the label"
        return roles.role_of(self.titles[index])


def _cause_in_values(values: NDArray[np.float64]) -> str | None:
    known = values[~np.isnan(values)]
    if not len(known):
        return "empty"
    steps = np.diff(known)
    if len(steps) >= 2 and roles.is_epoch(known[0]) and (steps >= 0).all() and steps.any():
        return roles.TIME
    if len(steps) >= 19 and known[0].is_integer() and (steps == 1).all():
        return roles.COUNTER
    return None


def _note_sentinels(features: NDArray[np.float64], notes: list[str]) -> None:
    for sentinel in _USUAL_SENTINELS:
        count = int((features == sentinel).sum())
        if count > 2 and not (np.abs(features - sentinel) < 0.4 * -sentinel).sum() > count:
            notes.append(
                f"{sentinel} occurs {count:,} times, far from any other value; "
                f"if it means no value, give --missing {sentinel}"
            )
