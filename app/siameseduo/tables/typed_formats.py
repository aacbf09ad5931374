"""Formats whose cells have types: Parquet, Excel workbooks and JSON Lines."""

import warnings
import zipfile
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import IO, Any

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from siameseduo.errors import InputError
from siameseduo.messages.flatten import flatten
from siameseduo.messages.formats import senml, series
from siameseduo.messages.readings import ReadingDecoder
from siameseduo.messages.records import Record, parse_json
from siameseduo.settings.input import Format, InputSettings
from siameseduo.tables.grid import Grid, Row, as_text, check_size, gather, trimmed
from siameseduo.tables.header_and_footer import find_table
from siameseduo.tables.options import TableOptions
from siameseduo.times import format_time

MAX_WORKBOOK_BYTES = 1 << 30


def read_parquet(file: IO[bytes]) -> Grid:
    try:
        source = pq.ParquetFile(file)
        groups = map(source.metadata.row_group, range(source.metadata.num_row_groups))
        width = source.metadata.num_columns
        check_size(source.metadata.num_rows, width)
        check_size(sum(g.column(index).num_values for g in groups for index in range(width)), 1)
        table = source.read()
        if any(pa.types.is_nested(kind) for kind in table.schema.types):
            rows = (row for batch in table.to_batches(4096) for row in batch.to_pylist())
            return _from_objects(enumerate(rows, 1))
        columns = [trimmed(_cast_to_text(column)) for column in table.columns]
    except pa.ArrowException as error:
        raise InputError(f"it is not readable Parquet: {error}") from error
    names = [name.strip() for name in table.column_names]
    names = ["" if name.startswith("__index_level_") else name for name in names]
    return Grid(names, columns, np.arange(1, len(table) + 1), decimal=".")


def _cast_to_text(column: pa.ChunkedArray) -> pa.ChunkedArray:
    if pa.types.is_floating(column.type):
        column = column.cast(pa.float64())
    elif pa.types.is_timestamp(column.type) and column.type.tz:
        column = column.cast(pa.timestamp(column.type.unit, "UTC"))
    return pc.cast(column, pa.string())


def read_workbook(file: IO[bytes], options: TableOptions) -> Grid:
    import openpyxl

    try:
        if sum(part.file_size for part in zipfile.ZipFile(file).infolist()) > MAX_WORKBOOK_BYTES:
            raise InputError(f"it unpacks to more than {MAX_WORKBOOK_BYTES >> 30} GiB, the limit")
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            book = openpyxl.load_workbook(file, read_only=True, data_only=True)
            sheet = _choose_sheet(book.worksheets, options.sheet)
            return find_table(_sheet_rows(sheet), options.header_row, ragged=True)
    except InputError:
        raise
    except (zipfile.BadZipFile, KeyError, SyntaxError, TypeError, ValueError) as error:
        raise InputError(f"it is not a readable .xlsx workbook: {error}") from error


def _sheet_rows(sheet: Any) -> Iterator[Row]:
    # Some programs write a wrong size into the sheet.
    sheet.reset_dimensions()
    for line, values in enumerate(sheet.iter_rows(values_only=True), 1):
        yield line, [as_text(value) for value in values]


def _choose_sheet(sheets: list[Any], wanted: str | None) -> Any:
    if wanted is None:
        filled = [sheet for sheet in sheets if sheet.sheet_state == "visible" and _has_data(sheet)]
        if len(filled) < 2:
            return (filled or sheets)[0]
        cause = "several sheets hold data"
    else:
        filled = sheets
        for sheet in sheets:
            if sheet.title.casefold() == wanted.casefold():
                return sheet
        cause = f"there is no sheet {wanted!r}"
    titles = ", ".join(repr(sheet.title) for sheet in filled)
    raise InputError(f"{cause}; give --sheet one of {titles}")


def _has_data(sheet: Any) -> bool:
    """A cover sheet of notes has no row with two values."""
    return any(sum(map(bool, cells)) > 1 for _, cells in _sheet_rows(sheet))


def read_json_lines(lines: Iterator[str]) -> Grid:
    """Read a message on each line, or one array of objects."""
    messages = json_messages(lines)
    head = list(islice(messages, 1))
    if head and (format := _format_of_samples(head[0][1])):
        grid = _from_objects(_long_lines([*head, *messages], format))
        grid.is_long = True
        return grid
    if head and isinstance(head[0][1], list) and not (more := list(islice(messages, 1))):
        return _from_objects(enumerate(head[0][1], 1))
    pairs = chain(head, more if head and isinstance(head[0][1], list) else (), messages)
    return _from_objects(
        (n, each) for n, v in pairs for each in (v if isinstance(v, list) else [v])
    )


def json_messages(lines: Iterator[str]) -> Iterator[tuple[int, Any]]:
    """Give each message with its line. One array or object may take up the whole file.

    A reply of Prometheus's query API gives its samples, as the Kafka adapter would send them.
    """
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        try:
            value = parse_json(line.encode())
        except InputError as error:
            if number > 1 or not (line.lstrip().startswith("[") or line.strip() == "{"):
                raise InputError(f"line {number}: {error}") from error
            value = parse_json("".join([line, *lines]).encode())
        yield from ((number, each) for each in series.samples_in_reply(value) or [value])


def _format_of_samples(first: Any) -> Format | None:
    """Tell which of the formats that give values singly a message is in, if any."""
    if isinstance(first, dict) and "resourceMetrics" in first:
        return "otlp-json"
    if senml.has_several_signals(first):
        return "senml"
    return "prometheus" if series.is_prometheus(first) else None


def _long_lines(messages: list[tuple[int, Any]], format: Format) -> Iterator[tuple[int, Any]]:
    """Give each value of the messages as a line of a long table."""
    by_job = format == "prometheus" and series.share_signals(value for _, value in messages)
    decoder = ReadingDecoder(InputSettings(format=format, source=series.BY_JOB if by_job else None))
    for line, value in messages:
        readings, refusals = decoder.decode([Record("", 0, 0, 0, None, orjson.dumps(value))])
        for _, cause in refusals:
            raise InputError(cause)
        for each in readings:
            about = {"timestamp": format_time(each.time), "source": each.source}
            for tag, read in dict(each.features).items():
                yield line, about | {"tag": tag, "value": read}


def _from_objects(objects: Iterable[tuple[int, Any]]) -> Grid:
    """A reading's `features` are its columns, so a file of messages reads as the topic does."""
    places: dict[str, int] = {}
    rows: list[Row] = []
    for line, value in objects:
        if not isinstance(value, dict):
            raise InputError(f"line {line} is not a JSON object")
        if isinstance(value.get("features"), list):
            value["features"] = {f"x{place}": each for place, each in enumerate(value["features"])}
        fields = flatten(value)
        for name in fields:
            places.setdefault(name, len(places))
        check_size(len(rows), len(places))
        rows.append((line, [as_text(fields.get(name)) for name in places]))
    names = [name.removeprefix("features.") for name in places]
    if len(set(names)) < len(names):
        names = list(places)
    return Grid(names, *gather(rows, len(names)), decimal=".")
