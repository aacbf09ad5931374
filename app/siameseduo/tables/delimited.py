"""Text with a separator: CSV, TSV and their kin."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain

from siameseduo.errors import InputError
from siameseduo.tables.grid import Grid, Row
from siameseduo.tables.header_and_footer import find_table
from siameseduo.tables.options import TableOptions

# A comma comes last because it also turns up inside numbers and names.
_SEPARATORS = "\t;|,"
_HEAD_LINES, _HEAD_CHARACTERS = 200, 1_000_000


def read_delimited(lines: Iterator[str], options: TableOptions) -> Grid:
    """Read separated text. The separator and the header's line are found, unless given."""
    head, size = [], 0
    for line in lines:
        head.append(line)
        size += len(line)
        if len(head) == _HEAD_LINES or size > _HEAD_CHARACTERS:
            break
    separator = _stated(options.separator)
    if head and (hint := re.match(r'"?sep=(.)', head[0])):
        separator, head[0] = separator or hint[1], ""
    separator = separator or _likeliest(head)
    grid = find_table(_rows(chain(head, lines), separator), options.header_row)
    grid.separator = separator
    return grid


def _stated(separator: str | None) -> str | None:
    separator = {"tab": "\t", "\\t": "\t", "space": " "}.get(separator or "", separator)
    if separator is not None and (len(separator) != 1 or separator in '"\r\n'):
        raise InputError("--separator takes one character, tab or space")
    return separator


def _likeliest(head: list[str]) -> str:
    """The separator that splits the most lines, and splits them most evenly."""

    def fit(separator: str) -> tuple[int, int]:
        rows = csv.reader(head, delimiter=separator, skipinitialspace=True)
        try:
            widths = Counter(len(cells) for cells in rows if len(cells) > 1)
        except csv.Error:
            return 0, 0
        return widths.total(), max(widths.values(), default=0)

    best = max(_SEPARATORS, key=fit)
    filled = sum(bool(line.strip()) for line in head)
    return " " if 4 * fit(best)[0] < filled and fit(" ")[1] > 0.8 * filled else best


def _rows(lines: Iterable[str], separator: str) -> Iterator[Row]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    line = 1
    try:
        for cells in reader:
            if reader.line_num > line and sum(cell.count(separator) for cell in cells) > 20:
                raise csv.Error("a quote is opened and swallows the lines after it")
            yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"line {line}: {error}") from error
