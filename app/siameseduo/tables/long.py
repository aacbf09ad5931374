"""A long table, with one value a line, as rows of named signals."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from siameseduo.errors import InputError
from siameseduo.messages import roles
from siameseduo.messages.quality import is_flag
from siameseduo.names import narrow
from siameseduo.tables.grid import check_size
from siameseduo.tables.lookup import Columns
from siameseduo.tables.pace import Codes, Pace, pace_of, row_numbers
from siameseduo.tables.times import Seconds

_NUMERIC = r"^[-+]?[\d.,]+([eE][-+]?\d+)?$"
_FLAGS = "--tag-column and --value-column"


def find_long(columns: Columns) -> tuple[int, int] | None:
    """The columns of the tags and of the values, if the table is long."""
    options, tag, value = columns.options, columns.named("tag"), columns.named("value")
    if "none" in (options.tag_column, options.value_column):
        return None
    is_told = tag is not None or value is not None or columns.grid.is_long
    is_told |= {"_field", "_value"} <= set(columns.folded)  # InfluxDB's
    value = columns.likeliest(roles.VALUES, [tag]) if value is None else value
    tag = columns.likeliest(roles.TAGS, [value]) if tag is None else tag
    if is_told and value is None and len(measured := _measured(columns, tag)) == 1:
        value = measured[0]
    if tag is None or value is None:
        if is_told:
            raise InputError(f"a long table needs both {_FLAGS}")
        return None
    has_labels = any(roles.role_of(title) == roles.LABEL for title in columns.titles)
    is_plain = not has_labels and set(_measured(columns, tag)) <= {value}
    has_tags = _distinct(columns, tag) > 1 and not _is_numeric(columns, tag, 1)
    return (tag, value) if is_told or (is_plain and has_tags) else None


def _distinct(columns: Columns, index: int) -> int:
    return int(pc.count_distinct(columns.grid.columns[index]).as_py())


def _is_numeric(columns: Columns, index: int, share: float = 0.5) -> bool:
    found = pc.match_substring_regex(columns.grid.columns[index][:2000], _NUMERIC)
    return bool((pc.mean(found).as_py() or 0) >= share)


def _measured(columns: Columns, tag: int | None) -> list[int]:
    """The columns of numbers that change, other than flags, ids and times."""
    titles = columns.titles
    named = (
        i for i in columns.free if i != tag and not (roles.role_of(titles[i]) or is_flag(titles[i]))
    )
    # InfluxDB numbers its series, and pandas its rows.
    known = (i for i in named if columns.folded[i] != "table" and columns.grid.names[i])
    numeric = (
        i
        for i in known
        if not roles.likeliest([titles[i]], roles.SOURCES) and _is_numeric(columns, i)
    )
    least = 1 if tag is None else _distinct(columns, tag)  # limits are each tag's own
    return [index for index in numeric if _distinct(columns, index) > least]


def note_if_long(columns: Columns, feature: str, among: list[int]) -> None:
    """Warn that a table which gave only one feature may be a long one."""
    few = (i for i in among if 1 < _distinct(columns, i) <= len(columns.grid.lines) / 2)
    for tag in [columns.titles[index] for index in few if columns.titles[index] != feature][:1]:
        columns.grid.notes.append(
            f"{feature!r} is the only feature; if {tag!r} says which signal it is, give {_FLAGS}"
        )


@dataclass
class Signal:
    """One tag's cells, and the row of each."""

    name: str
    cells: pa.ChunkedArray
    lines: NDArray[np.int64]
    rows: Codes


class LongTable:
    """Turns a table with one value a line into rows, with a column for each tag.

    A source's values that come within `align` make one row, and each stands for `join`, as they
    would in a worker.
    """

    def __init__(
        self, columns: Columns, tag: int, value: int, source: int | None, times: Seconds
    ) -> None:
        self._columns, self._value, options, notes = (
            columns,
            value,
            columns.options,
            columns.grid.notes,
        )
        tags, sources = _tags(columns, tag), _sources(columns, source)
        if source == tag:
            split = {name: roles.split_tag(name) for name in tags.unique()}
            sources, tags = (tags.map({n: pair[i] for n, pair in split.items()}) for i in (0, 1))
        elif (sources == "").all() and (
            advice := roles.assets_in_tags(columns.titles[tag], tags.unique().tolist())
        ):
            notes.append(advice)
        # WinCC notes its own stops and counts among the tags.
        usable = ~np.isnan(times) & (tags != "") & ~tags.str.startswith("$RT_").to_numpy()
        if not usable.any():
            raise InputError("no line has both a tag and a time")
        if skipped := int((~usable).sum()):
            notes.append(f"skipped {skipped:,} lines with no tag or no time")
        values = pd.DataFrame({"source": sources, "tag": tags, "time": times})[usable]
        values["cell"] = columns.series(value).to_numpy()[usable]
        values["tag"], self.names = pd.factorize(values["tag"], sort=True)
        values["source"], source_names = pd.factorize(values["source"], sort=True)
        self._check_series(values)
        if len(lone := self.names[np.bincount(values["tag"]) == 1]):
            notes.append(f"{len(lone):,} of the tags have one value only, such as {lone[0]!r:.40}")
        series = values["source"].to_numpy(), values["tag"].to_numpy(), values["time"].to_numpy()
        self.pace = pace = pace_of(*series, options.align)
        if options.join is not None:
            self.pace = pace = Pace(pace.align, options.join or None, pace.on_change)
        values = values.sort_values(["source", "time"], kind="stable")
        values["row"] = row_numbers(values, pace.align)
        firsts = values.drop_duplicates("row")
        check_size(len(firsts), len(self.names))
        self._values, self._row_sources = values, firsts["source"].to_numpy()
        self._row_times = firsts["time"].to_numpy()
        self.order = np.argsort(self._row_times, kind="stable")
        self.times, self.first_lines = (
            self._row_times[self.order],
            firsts.index.to_numpy()[self.order],
        )
        names = source_names.to_numpy()[self._row_sources[self.order]].tolist()
        self.sources: list[str] | None = names if any(source_names) else None
        held = (
            f"a value stands for up to {pace.join:g} s" if pace.join else "no value is carried on"
        )
        notes.append(
            f"it is long, with a signal for each {columns.titles[tag]!r} (--tag-column); values "
            f"within {pace.align:g} s make a row (--align), and {held} (--join)"
        )

    def signals(self) -> Iterator[Signal]:
        grid = self._columns.grid
        for name, (_, own) in zip(self.names, self._values.groupby("tag"), strict=True):
            places = own.index.to_numpy()
            cells = grid.columns[self._value].take(places)
            yield Signal(name, cells, grid.lines[places], own["row"].to_numpy())

    def column(self, signal: Signal, values: NDArray[np.float64]) -> NDArray[np.float64]:
        """Spread a signal's values over the rows. A missing one stays so until the next comes."""
        made, latest = np.full(len(self.order), np.nan), np.full(len(self.order), -1)
        made[signal.rows], latest[signal.rows] = values, signal.rows
        if join := self.pace.join:
            latest = np.maximum.accumulate(latest)
            stands = (latest >= 0) & (self._row_sources[latest] == self._row_sources)
            stands &= self._row_times - self._row_times[latest] <= join
            made = np.where(stands, made[latest], np.nan)
        return made[self.order]

    def _check_series(self, values: pd.DataFrame) -> None:
        """Values of two machines must not pass for one's."""
        columns, keys = self._columns, ["source", "tag"]
        others = (
            i for i in columns.unclaimed() if i != self._value and not _is_numeric(columns, i, 1)
        )
        others = (i for i in others if 1 < _distinct(columns, i) <= len(values) / 2)
        cells = (
            (i, values.assign(cell=columns.series(i).to_numpy()[values.index])) for i in others
        )
        varying = [i for i, each in cells if each.groupby(keys)["cell"].nunique().max() > 1]
        varying = [i for i in varying if roles.role_of(columns.titles[i]) in (None, roles.ID)]
        advice = (
            f"if {columns.titles[varying[0]]!r} names the source"
            if varying
            else "if it has several sources"
        )
        advice += ", give --source-column"
        clashes = int(values.drop_duplicates().duplicated([*keys, "time"]).sum())
        if clashes > len(values) / 10:
            raise InputError(f"{clashes:,} lines give a tag a second value at one time; {advice}")
        if clashes:
            columns.grid.notes.append(
                f"{clashes:,} values give way to a later line with their tag and time"
            )
        if varying:
            columns.grid.notes.append(f"the rows may mix sources; {advice}")


def _texts(columns: Columns, indexes: list[int], separator: str) -> "pd.Series[str]":
    parts = zip(*(_one_spelling(columns.texts(index)) for index in indexes), strict=True)
    joined = [separator.join(filter(None, each)) for each in parts]
    return pd.Series(joined or [""] * len(columns.grid.lines), dtype="str")


def _one_spelling(names: list[str]) -> list[str]:
    """The commonest of those that differ only in case or width. `P` and `p` are two, though."""
    usual: dict[str, str] = {}
    spellings = {
        name: usual.setdefault(narrow(name).casefold() if len(name) > 2 else name, name)
        for name, _ in Counter(names).most_common()
    }
    return [spellings[name] for name in names]


def _tags(columns: Columns, tag: int) -> "pd.Series[str]":
    """InfluxDB's fields are told apart by their measurement, if there are several."""
    measurement = [i for i in columns.free if columns.folded[i] == "_measurement"]
    return _texts(
        columns,
        [*(i for i in measurement if len(set(_one_spelling(columns.texts(i)))) > 1), tag],
        ".",
    )


def _sources(columns: Columns, source: int | None) -> "pd.Series[str]":
    found = [] if source is None else [source]
    if not found and columns.options.source_column is None:
        if "_field" in columns.folded:  # InfluxDB's tags
            own = (i for i in columns.unclaimed() if columns.folded[i] not in ("result", "table"))
            found = [i for i in own if columns.grid.names[i][:1] not in ("", "_")]
        elif (usual := columns.likeliest(roles.SOURCES)) is not None:
            found = [usual]
    for index in found:
        columns.take("source", index)
    return _texts(columns, found, "/")
