"""Sort a file's columns into features, labels, ids, sources and times."""

import logging
from dataclasses import dataclass, field, replace
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from siameseduo.errors import InputError
from siameseduo.messages import roles
from siameseduo.messages.values import is_truth
from siameseduo.tables.examples import feature_name, is_export
from siameseduo.tables.files import JSON, format_of, naming, read_grid
from siameseduo.tables.flags import apply_flags
from siameseduo.tables.labels import find_labels, read_labels
from siameseduo.tables.long import LongTable, find_long, note_if_long
from siameseduo.tables.lookup import Columns, folded
from siameseduo.tables.options import TableOptions
from siameseduo.tables.pace import Pace
from siameseduo.tables.signals import SignalReader, Values, cause_in_values, sentinel_notes
from siameseduo.tables.time_column import read_times

log = logging.getLogger(__name__)

# What goes with a label, other than ids and times.
_BOOKKEEPING = {"labelled_by", "pinned", "origin", "range", "reason", "predicted"}


@dataclass
class Table:
    """A file's readings as one matrix, with what was made of each of its other columns."""

    names: list[str]
    features: NDArray[np.float64]
    """A row for each reading; NaN is a missing value."""
    labels: list[str | None] | None = None
    ids: list[str] | None = None
    sources: list[str] | None = None
    times: NDArray[np.float64] | None = None
    """Seconds since 1970; NaN where a row has no time."""
    no_zone: InputError | None = None
    """Set if times were taken as UTC. Raise it wherever they will meet times from elsewhere."""
    named: bool = True
    """False if the file has no header, so that the features are known by position alone."""
    left_out: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    """What was guessed or skipped, which is also logged."""
    columns: dict[str, str] = field(default_factory=dict)
    """The name of the column that has each role: time, source, tag, value and so on."""
    states: list[str] = field(default_factory=list)
    words: dict[str, dict[float, str]] = field(default_factory=dict)
    """For each feature that was written in words, the word that each number stands for."""
    worded: dict[str, int] = field(default_factory=dict)
    """The columns left out that have only a few words, and how many each has."""
    has_found_source: bool = False
    """Whether its sources come from a column such as `host`, which no flag named."""
    good_quality: list[str] = field(default_factory=list)
    pace: Pace | None = None
    """How a long table's values were made into rows."""

    def as_sent(self, features: dict[str, Any]) -> dict[str, Any]:
        """Give a row's states their words back, since the checks know a state by its word."""
        words = {n: own.get(features[n]) for n, own in self.words.items() if n in features}
        return features | words


def read_table(
    path: str | Path,
    options: TableOptions | None = None,
    *,
    require_zone: bool = False,
    warn_if_sorted: bool = True,
    is_trial: bool = False,
) -> Table:
    """Read a file of readings, with or without labels.

    Times that cannot be read are an error if any option about times is given, and a note if not.
    With `require_zone` they are always an error, and so are times with no zone. A read that
    `is_trial` logs nothing, since another may take its place: call `log_notes` for the one kept.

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
        table = _table(Columns(grid, options), format_of(Path(path)), require_zone)
    del grid
    pa.default_memory_pool().release_unused()  # the cells' text, which is most of the memory
    if warn_if_sorted and table.labels and _is_sorted(table.labels):
        table.notes.append("the rows are sorted by class, unlike a stream; --shuffle mixes them")
    if not is_trial:
        log_notes(path, table)
    return table


def log_notes(path: str | Path, table: Table) -> None:
    """Say what was left out of a file, and what was guessed."""
    if table.left_out:
        causes = [f"{name!r} ({cause})" for name, cause in table.left_out.items()]
        more = f" and {len(causes) - 12} more" if len(causes) > 12 else ""
        log.warning("%s: not features: %s%s", path, ", ".join(causes[:12]), more)
    for note in table.notes:
        log.warning("%s: %s", path, note)


def _is_sorted(labels: list[str | None]) -> bool:
    runs = [label for label, _ in groupby(filter(None, labels))]
    return 1 < len(runs) == len(set(runs)) and len(labels) >= 4 * len(runs)


def _table(columns: Columns, format: str, require_zone: bool) -> Table:
    grid, options = columns.grid, columns.options
    label = columns.take("label", columns.named("label"))
    is_told_long = options.tag_column not in (None, "none") or grid.is_long
    ids = columns.take("id", columns.named("id", None if is_told_long else "id"))
    source = columns.take("source", columns.named("source", "source"))
    times, unreadable, no_zone = read_times(columns)
    if require_zone and (error := unreadable or no_zone):
        raise error
    if (long := find_long(columns)) and (times is not None or unreadable or is_told_long):
        if times is None:
            raise unreadable or InputError(
                "a long table needs each value's time: give --time-column"
            )
        return replace(_long(columns, *long, source, times, label), no_zone=no_zone)
    columns.check_known()
    if unreadable:
        grid.notes.append(f"the readings have no times, since {unreadable}")
    if options.label_column is None and is_export(columns.titles):
        label = columns.take("label", columns.titles.index("label"))
    flags, good = apply_flags(columns, None) if not is_export(columns.titles) else ({}, [])
    if options.label_column is None and label is None:
        # A message has no last column, and its `on` or `off` is a value.
        is_json = format in JSON and times is not None
        free = [i for i in columns.unclaimed() if not (is_json and _has_truths(columns, i))]
        if times is not None and source is None:  # a history's `host` is no class, though last
            free = [i for i in free if not roles.likeliest([columns.titles[i]], roles.SOURCES)]
        label = columns.take("label", find_labels(grid, free, is_ucr=format == ".tsv"))
    table = _wide(columns, flags, times)
    if len(table.names) == 1 and "none" not in (options.tag_column, options.value_column):
        shares_times = times is not None and len(np.unique(times)) <= len(times) / 2
        guessed = [label] if label is not None and shares_times and not options.label_column else []
        note_if_long(columns, table.names[0], [*columns.free, *guessed])
    table.labels = None if label is None else read_labels(grid.columns[label], grid.notes)
    table.ids = None if ids is None else columns.texts(ids)
    table.sources = None if source is None else columns.texts(source)
    table.good_quality, table.no_zone = good, no_zone
    return table


def _wide(columns: Columns, flags: dict[str, str], times: Values | None) -> Table:
    grid, left_out, candidates = columns.grid, _ignored(columns) | flags, {}
    exported = is_export(columns.titles)
    for index in columns.free:
        title = columns.titles[index]
        name = feature_name(title) if exported else None
        if columns.wanted and index not in columns.wanted:
            left_out[title] = "not chosen"
        elif index not in columns.forced and not name and (cause := _cause_in_name(columns, index)):
            left_out[title] = cause
        else:
            candidates[index] = name or title
    reader = SignalReader(grid, columns.options, (grid.columns[index] for index in candidates))
    kept = {}
    for index, name in candidates.items():
        forced = index in columns.forced
        if (values := reader.read(name, grid.columns[index], grid.lines, forced)) is None:
            left_out[name] = "text"
        elif (
            not forced
            and (cause := cause_in_values(name, values, times))
            and not (exported and cause != "empty")
        ):
            left_out[name] = cause
        else:
            kept[name] = values
    if may_be := [name for name, count in reader.worded.items() if count > 1 and name not in kept]:
        flags_for_it = f"--feature-column '*' --feature-column {may_be[0]!r}"
        grid.notes.append(f"{may_be[0]!r} has a few words; if it is a state, give {flags_for_it}")
    return _finished(columns, kept, left_out, reader, times)


def _long(
    columns: Columns, tag: int, value: int, source: int | None, times: Values, label: int | None
) -> Table:
    grid, options = columns.grid, columns.options
    columns.take("tag", tag), columns.take("value", value)
    flags, good = apply_flags(columns, value)
    if options.label_column is None:
        named = (i for i in columns.free if roles.role_of(columns.titles[i]) == roles.LABEL)
        label = columns.take("label", next(named, None))
    long = LongTable(columns, tag, value, source, times)
    unused = dict.fromkeys((columns.titles[i] for i in columns.free), "beside the values")
    left_out, kept = _ignored(columns) | flags | unused, {}
    reader = SignalReader(grid, options, [grid.columns[value]])
    wanted, ignored = (
        list(map(folded, each)) for each in (options.feature_columns, options.ignore_columns)
    )
    columns.check_known(long.names)
    for signal in long.signals():
        name, forced = signal.name, folded(signal.name) in wanted
        if roles.matches(folded(name), ignored):
            left_out[name] = "ignored"
        elif wanted and not roles.matches(folded(name), wanted):
            left_out[name] = "not chosen"
        elif not forced and (role := roles.role_of(name)):
            left_out[name] = role
        elif (values := reader.read(name, signal.cells, signal.lines, forced, is_tag=True)) is None:
            left_out[name] = "text"
        elif not forced and (
            cause := cause_in_values(name, column := long.column(signal, values), long.times)
        ):
            left_out[name] = cause
        else:
            kept[name] = long.column(signal, values) if forced else column
    table = _finished(columns, kept, left_out, reader, long.times)
    if label is not None:
        table.labels = read_labels(grid.columns[label].take(long.first_lines), grid.notes)
    table.sources, table.good_quality, table.pace = long.sources, good, long.pace
    return table


def _finished(
    columns: Columns,
    kept: dict[str, Values],
    left_out: dict[str, str],
    reader: SignalReader,
    times: Values | None,
) -> Table:
    if not kept:
        causes = ", ".join(f"{name[:40]!r} is {why}" for name, why in [*left_out.items()][:5])
        raise InputError(
            f"no column holds a feature ({causes or 'none is left'}); "
            "--separator, --header-row or --feature-column may settle it"
        )
    grid, features = columns.grid, np.column_stack(list(kept.values()))
    grid.notes += sentinel_notes(features)
    is_named = grid.named or "tag" in columns.chosen
    names = list(kept) if is_named else [f"x{place}" for place in range(len(kept))]
    table = Table(names, features, times=times, named=is_named, left_out=left_out, notes=grid.notes)
    table.columns, table.states, table.words = columns.chosen, reader.states, reader.words
    table.worded = {name: count for name, count in reader.worded.items() if name not in kept}
    return table


def _has_truths(columns: Columns, index: int) -> bool:
    words = pc.unique(columns.grid.columns[index]).to_pylist()
    is_mixed = len({is_truth(word) for word in words if word}) == 2
    return is_mixed and roles.role_of(columns.titles[index]) != roles.LABEL


def _ignored(columns: Columns) -> dict[str, str]:
    return {columns.titles[index]: "ignored" for index in sorted(columns.ignored)}


def _cause_in_name(columns: Columns, index: int) -> str | None:
    name = columns.folded[index]
    if columns.grid.named and (not columns.grid.names[index] or name.startswith("unnamed: ")):
        return "without a name"
    if name in _BOOKKEEPING and "label" in columns.folded:
        return "a note on the label"
    return roles.role_of(columns.titles[index])
