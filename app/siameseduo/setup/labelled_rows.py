"""From a file to the labels that teach it to a model."""

import logging
import reprlib
from collections import Counter
from dataclasses import replace
from functools import partial
from hashlib import blake2b
from math import isnan
from pathlib import Path
from typing import Any

import numpy as np
import orjson

from siameseduo.checks.classifier.reader import rows_of
from siameseduo.errors import InputError
from siameseduo.learning.method import Floats
from siameseduo.messages import roles
from siameseduo.messages.readings import Features
from siameseduo.messages.values import number
from siameseduo.model.labels.classes import Classes
from siameseduo.names import name_text
from siameseduo.settings.model import ModelSettings
from siameseduo.signals.schema import Schema
from siameseduo.signals.summaries import split_name, summary_names
from siameseduo.tables import Table, TableOptions, read_cells, read_table
from siameseduo.tables.columns import log_notes
from siameseduo.tables.labels import GUESSED
from siameseduo.times import format_time

log = logging.getLogger(__name__)


def labels_from_file(
    path: Path, options: TableOptions, model: str, settings: ModelSettings, schema: Schema | None
) -> list[dict[str, Any]]:
    """A label message for each labelled row. If any would be refused, none is given.

    `schema` is the model's, if it has one yet. A history to warm up from has none.
    """
    if schema:
        settings = schema.applied_to(settings)
    table = read_for_model(path, options, settings, schema)
    if table.labels is None or not any(table.labels):
        if settings.detect or (settings.detect is None and table.sources):
            return []
        raise InputError(
            f"{path}: no column holds labels; give --label-column or --ranges, or set `detect` "
            "to warm sources up from it"
        )
    if settings.detect and table.times is not None and any(GUESSED in n for n in table.notes):
        raise InputError(
            f"{path}: its last column could hold labels or a signal: name it with --label-column, "
            "or give --label-column none to warm sources up"
        )
    if table.no_zone:
        raise InputError(f"{path}: {table.no_zone}")
    if settings.baseline and not _is_export(table):
        raise InputError(f"{path}: a model with baselines learns from a history: give --ranges")
    rows = _rows(path, table, settings, schema)
    ids, notes = _ids(table, options), _notes(path, options, table)
    classes = Classes(settings.classes)
    labels: list[dict[str, Any]] = []
    for row, features in rows:
        if (label := table.labels[row]) is None:
            continue
        message = {"id": ids[row], "model": model, "label": label, "features": features}
        try:
            classes.admit(label)
            if not labels:  # every row has the same fields, and all are numbers
                (schema or Schema.infer(features, settings)).vector(features)
            if table.sources:
                message["source"] = name_text(table.sources[row], "source")
            name_text(ids[row], "id")
        except InputError as error:
            raise InputError(f"{path}: row {row + 1}: {error}") from error
        if table.times is not None and not isnan(table.times[row]):
            message["timestamp"] = format_time(table.times[row])
        labels.append(message | notes[row])
    return labels


def read_for_model(
    path: Path,
    options: TableOptions,
    settings: ModelSettings,
    schema: Schema | None,
    require_zone: bool = False,
    is_one_source: bool = False,
) -> Table:
    """Read a file for a model: its features in any case, even those that look like counters.

    A column such as `asset` or `host` names the sources. If the file `is_one_source`, which is
    named elsewhere, that column counts only if it shows that there are several after all.
    """
    known = {*settings.include, *settings.states, *settings.counters}
    known |= {*schema.names, *schema.fields.names, *schema.counters} if schema else set()
    spellings = {name.casefold(): name for name in sorted(known)}
    if settings.align:
        options = replace(options, align=options.align or settings.align)
        options = replace(
            options, join=(settings.join or 0) if options.join is None else options.join
        )
    read = partial(read_table, require_zone=require_zone, warn_if_sorted=False, is_trial=True)
    table, given_source = read(path, options), options.source_column
    if source := source_column_in(table, options):
        tried = read(path, named := replace(options, source_column=source))
        if len(set(tried.sources or ())) > 1 or not is_one_source:
            table, options = tried, named
    dropped = [
        name
        for name, why in table.left_out.items()
        if name.casefold() in spellings and why != "ignored" and name not in table.names
    ]
    if dropped and not (options.feature_columns or _is_export(table)):
        wider = replace(options, feature_columns=["*", *dropped])
        table = read(path, wider)
    log_notes(path, table)
    table.has_found_source = options.source_column != given_source
    names = [
        name if name in known else spellings.get(name.casefold(), name) for name in table.names
    ]
    if len(set(names)) == len(names):
        renamed = dict(zip(table.names, names, strict=True))
        table.names, table.words = names, {renamed.get(n, n): w for n, w in table.words.items()}
    return table


def source_column_in(table: Table, options: TableOptions) -> str | None:
    """The column that was left out, though its name says that it tells the sources apart."""
    is_settled = table.sources is not None or options.source_column
    free = (name for name, why in table.left_out.items() if why in ("text", roles.ID))
    return None if is_settled else roles.likeliest(free, roles.SOURCES)


def _rows(
    path: Path, table: Table, settings: ModelSettings, schema: Schema | None
) -> list[tuple[int, Features]]:
    """The features as the model takes them, each with the row of the table that ends them."""
    rows, names = list(range(len(table.features))), table.names
    matrix: Floats = table.features
    if settings.is_stateful and not _is_windowed(table, settings) and not _is_export(table):
        rows, names, matrix = rows_of(settings, names, matrix, table.sources, table.times)
    as_list = not table.named and not settings.is_stateful
    if schema and not as_list:
        absent = [name for name in schema.names if name not in names]
        as_list = bool(absent) and not schema.named
        if schema.named and 0 < len(absent) < len(schema.names):
            log.warning("%s lacks %s, which will count as missing", path, reprlib.repr(absent))
    return [
        (row, values if as_list else dict(zip(names, values, strict=True)))
        for row, values in zip(rows, matrix.tolist(), strict=True)
    ]


def _is_export(table: Table) -> bool:
    """Whether `model examples` wrote it."""
    return "labelled_at" in table.left_out


def _is_windowed(table: Table, settings: ModelSettings) -> bool:
    summaries = set(summary_names(settings.window)) if settings.window else set()
    return all(split_name(name)[1] in summaries for name in table.names)


def _ids(table: Table, options: TableOptions) -> list[str]:
    """The same for the same reading, so that teaching it again corrects and does not add.

    Row numbers will not do: another file's would replace this one's.
    """
    ids = table.ids
    if ids and all(ids) and len(set(ids)) == len(ids):
        if options.id_column or _is_export(table) or not all(map(str.isdecimal, ids)):
            return ids
    elif options.id_column not in (None, "none"):
        raise InputError("--id-column must name a column with a different value in every row")
    order = np.argsort(table.names)
    sources = None if table.has_found_source else table.sources  # a guess must not change an id
    seen: Counter[str] = Counter()
    made = []
    for row, values in enumerate(table.features[:, order].tolist()):
        time = None if table.times is None else float(table.times[row])
        content = orjson.dumps([values, sources and sources[row], time])
        seen[digest := blake2b(content, digest_size=10).hexdigest()] += 1
        made.append(f"file-{digest}-{seen[digest]}")
    return made


def _notes(path: Path, options: TableOptions, table: Table) -> list[dict[str, Any]]:
    """Who gave each label, and whether it is pinned, where the file says."""
    notes: list[dict[str, Any]] = [{} for _ in table.features]
    if present := {"labelled_by", "pinned"} & table.left_out.keys():
        cells = read_cells(path, options)
        for name in sorted(present):
            for note, cell in zip(notes, cells[name].fillna(""), strict=True):
                if cell:
                    note[name] = number(cell) == 1 if name == "pinned" else cell
    return notes
