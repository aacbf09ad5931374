"""Open a file of any format, and give its cells."""

import gzip
import io
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import IO, cast

import orjson
import pandas as pd

from siameseduo.errors import InputError
from siameseduo.messages.formats import senml
from siameseduo.messages.records import Record
from siameseduo.tables.arff import read_arff
from siameseduo.tables.delimited import read_delimited
from siameseduo.tables.grid import Grid
from siameseduo.tables.options import TableOptions
from siameseduo.tables.sktime import read_ts
from siameseduo.tables.typed_formats import (
    json_messages,
    read_json_lines,
    read_parquet,
    read_workbook,
)
from siameseduo.tables.writing import as_written

MAX_FILE_BYTES = 1 << 30
MAX_LINE_CHARACTERS = 4 << 20
JSON = ".jsonl", ".ndjson", ".json"
_MESSAGES, _SAMPLE_BYTES = 20_000, 32 << 20  # the most that a sample of a file has


def read_cells(path: str | Path, options: TableOptions | None = None) -> pd.DataFrame:
    """The table in a file as trimmed text, NaN where empty, indexed by line number.

    Column names are in lower case, so that they can be looked up however they were typed.
    """
    with naming(path):
        grid = read_grid(Path(path), options or TableOptions())
    cells = pd.DataFrame(
        {index: as_written(column).to_pandas() for index, column in enumerate(grid.columns)}
    )
    cells.columns = pd.Index([name.casefold() for name in grid.names])
    return cells.set_axis(pd.Index(grid.lines, name="line"))


@contextmanager
def naming(path: str | Path) -> Iterator[None]:
    """Put the file's name before the cause of any refusal."""
    try:
        yield
    except UnicodeError as error:
        raise InputError(
            f"{path}: it is not text in the expected encoding; give --encoding, "
            "such as cp1252 or utf-16"
        ) from error
    except (InputError, OSError, EOFError, zlib.error) as error:
        raise InputError(f"{path}: {getattr(error, 'strerror', None) or error}") from error


def format_of(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def read_messages(path: Path, options: TableOptions) -> list[Record] | None:
    """The first lines of a file that has a JSON message on each. None for any other file."""
    if format_of(path) not in JSON:
        return None
    values, size = list[bytes](), 0
    for value in islice(messages_in(path, options), _MESSAGES):
        values.append(value)
        if (size := size + len(value)) > _SAMPLE_BYTES:
            break
    now = int(time.time() * 1000)
    return [Record(path.name, 0, at, now + at, None, each) for at, each in enumerate(values)]


def messages_in(path: Path, options: TableOptions) -> Iterator[bytes]:
    """Each message of a JSON file: one on each line, or the items of its one array."""
    with _opened(path) as file:
        values = (value for _, value in json_messages(_lines(file, options)))
        head = list(islice(values, 2))
        if len(head) == 1 and isinstance(head[0], list) and not senml.is_pack(head[0]):
            head = head[0]
        yield from map(orjson.dumps, chain(head, values))


@contextmanager
def _opened(path: Path) -> Iterator[IO[bytes]]:
    packed = path.suffix.lower() == ".gz"
    with cast(IO[bytes], gzip.open(path)) if packed else path.open("rb") as file:
        size = file.seek(MAX_FILE_BYTES + 1) if packed else path.stat().st_size
        if size > MAX_FILE_BYTES:
            raise InputError(f"it holds more than {MAX_FILE_BYTES >> 30} GiB, which is the limit")
        if packed:
            file.seek(0)
        yield file


def read_grid(path: Path, options: TableOptions) -> Grid:
    """Read a file of any known format into columns of text."""
    with _opened(path) as file:
        match format_of(path):
            case ".parquet" | ".pq":
                return read_parquet(file)
            case ".xlsx" | ".xlsm":
                return read_workbook(file, options)
            case ".xls" | ".ods" | ".zip":
                raise InputError(f"{format_of(path)} files are not read; save it as .xlsx or CSV")
            case format if format in JSON:
                return read_json_lines(_lines(file, options))
            case ".arff":
                return read_arff(_lines(file, options))
            case ".ts":
                return read_ts(_lines(file, options))
            case _:
                return read_delimited(_lines(file, options), options)


def _lines(file: IO[bytes], options: TableOptions) -> Iterator[str]:
    try:
        text = io.TextIOWrapper(file, options.encoding or "utf-8-sig")
    except LookupError as error:
        raise InputError(f"--encoding {options.encoding} is not a known encoding") from error
    while line := text.readline(MAX_LINE_CHARACTERS + 1):
        if len(line) > MAX_LINE_CHARACTERS:
            raise InputError(f"a line is longer than {MAX_LINE_CHARACTERS:,} characters, the limit")
        yield line
