"""Find the table among the rows of a text file or a sheet: under its title, above its totals."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice

from siameseduo.errors import InputError
from siameseduo.messages.roles import role_of
from siameseduo.messages.values import NO_VALUE, is_stand_in
from siameseduo.tables.grid import Grid, Row, check_size, distinct, gather

_HEAD_ROWS, _HEAD_CELLS = 200, 200_000
_NUMBER_OR_TIME = re.compile(
    r"(?i)true|false|[-+\u2212(]?[.,]?\d[-+\d\s.,:/'tze]*\)?\s*([ap]m|utc)?"
    r"|(\d\d?[- ][a-z]{3,9}[- ]|[a-z]{3,9} \d\d?,? )\d{2,4}([\s,]+\d[\d:.]*\s*([ap]m)?)?"
)
_SUMMARY = re.compile(r"(?i)(grand )?(totals?|sum|summe|gesamt|average|avg|mean|min|max):?")
_MOST_FOOTER_ROWS = 8
_ANNOTATIONS = {
    case(name) for name in ("#group", "#datatype", "#default") for case in (str, str.upper)
}


def find_table(rows: Iterable[Row], header_row: int | None, *, ragged: bool = False) -> Grid:
    """Find the header and the rows of data, without any title above them or totals below.

    `ragged` is for sheets, where a row simply ends at its last value.
    """
    remaining = (row for row in rows if any(map(_tidy, row[1])) and not _is_annotation(row[1]))
    if header_row:
        remaining = (row for row in remaining if row[0] >= header_row)
    head: list[tuple[int, list[str]]] = []
    for line, cells in islice(remaining, _HEAD_ROWS):
        check_size(0, len(cells))
        head.append((line, [_tidy(cell) for cell in cells]))
        if len(head) * len(cells) > _HEAD_CELLS:
            break
    if not head:
        raise InputError("it is empty" if not header_row else f"it ends before line {header_row}")

    texts = [cells for _, cells in head]
    numeric = _numeric_columns(texts)
    if header_row is None:
        header, start = _find_header(texts, numeric)
    else:
        header, start = (0, 1) if header_row else (None, 0)
    while header is not None and start < len(texts) - 1 and _is_units(texts[start], numeric):
        start += 1
    notes = [
        f"skipped line {line} above the data: {_shown(cells)}"
        for index, (line, cells) in enumerate(head[:start])
        if index != header
    ][:5]

    if header is None:
        names = [""] * max(map(_width, texts[start:]))
    else:
        names = texts[header][: _width(texts[header])]
        names[0] = names[0].removeprefix("# ") if len(names) > 1 else names[0]
        if _has_row_names(names, texts[start:]):
            names.insert(0, "")
    body = _without_footer(chain(head[start:], remaining), len(names), notes)
    if header is not None:
        body = _without_repeats(body, texts[header])
    columns, lines = gather(_fitted(body, len(names), None if ragged else notes), len(names))
    return Grid(distinct(names), columns, lines, named=header is not None, notes=notes)


def _tidy(cell: str | None) -> str:
    """A spreadsheet that saves with another separator leaves cells made of that separator."""
    text = (cell or "").strip()
    return text if text.strip(",;") else ""


def _is_annotation(cells: Sequence[str | None]) -> bool:
    """InfluxDB's, above each header."""
    return not _ANNOTATIONS.isdisjoint(cells)


def _without_repeats(rows: Iterable[Row], header: list[str]) -> Iterator[Row]:
    """Exports that were joined, and InfluxDB's, have their header again further down."""
    last = _width(header) - 1
    for row in rows:
        cells = row[1]
        is_alike = 0 < last < len(cells) and cells[last] == header[last]
        if not (is_alike and list(map(_tidy, cells[:last])) == header[:last]):
            yield row


def _width(cells: Sequence[str | None]) -> int:
    return next((end for end in range(len(cells), 0, -1) if _tidy(cells[end - 1])), 0)


def _shown(cells: Sequence[str | None]) -> str:
    return repr(" ".join(filter(None, cells))[:60])


def _is_number(cell: str) -> bool:
    return _NUMBER_OR_TIME.fullmatch(cell) is not None


def _is_word(cell: str) -> bool:
    return (
        bool(cell) and cell.lower() not in NO_VALUE and not (_is_number(cell) or is_stand_in(cell))
    )


def _numeric_columns(rows: list[list[str]]) -> list[int]:
    """Judged on the last rows at hand, which are data however long the preamble."""
    votes: Counter[int] = Counter()
    for cells in rows[len(rows) // 2 :][-20:]:
        for index, cell in enumerate(cells):
            votes[index] += _is_number(cell) - _is_word(cell)
    return [index for index, vote in votes.items() if vote > 0]


def _count(cells: list[str], numeric: list[int]) -> tuple[int, int]:
    """How many numbers, and how many words, a row has in the columns of numbers."""
    held = [cells[index] for index in numeric if index < len(cells)]
    return sum(map(_is_number, held)), sum(map(_is_word, held))


def _is_units(cells: list[str], numeric: list[int]) -> bool:
    numbers, words = _count(cells, numeric)
    # A dash stands for "no unit", but beside a time or a label it is a missing value.
    return numbers == 0 and (words > 0 or set(cells) <= {"", "-"})


def _find_header(rows: list[list[str]], numeric: list[int]) -> tuple[int | None, int]:
    """The index of the header, if there is one, and of the row after it or the first of data."""
    width = max(map(_width, rows[len(rows) // 2 :]))

    def is_data(cells: list[str]) -> bool:
        numbers, words = _count(cells, numeric)
        return numbers > 4 * words and 2 * numbers > len(numeric) and 2 * _width(cells) > width

    def promise(index: int) -> tuple[int, bool]:
        names = set(filter(None, rows[index]))
        too_wide = _width(rows[index]) > max(map(len, rows[index + 1 :]), default=width)
        return 0 if too_wide else len(names), any(map(role_of, names))

    first = next((index for index, cells in enumerate(rows) if is_data(cells)), None)
    if first is not None and _is_numbered_header(rows[first]):
        return first, first + 1
    above = range(min(len(rows), 10) if first is None else first)
    worded = [index for index in above if not numeric or _count(rows[index], numeric)[1]]
    header = max(worded, key=promise, default=None)
    if header is not None and (first is None or 2 * _width(rows[header]) > width):
        return header, header + 1
    start = next(index for index, cells in enumerate(rows) if 2 * len(cells) > width)
    return None, start if header is None else max(start, header + 1)


def _is_numbered_header(cells: list[str]) -> bool:
    """Names may be numbers, as with wavelengths or the positions that pandas writes."""
    counted = len(cells) > 2 and cells == [str(index) for index in range(len(cells))]
    return counted or any(cell.lower() in ("label", "class", "id", "time") for cell in cells)


def _has_row_names(names: list[str], rows: list[list[str]]) -> bool:
    """R writes a name before each row, and none for that column."""
    longer = all(_width(cells) == len(names) + 1 for cells in rows)
    return longer and len({cells[0] for cells in rows}) == len(rows) > 1


def _without_footer(rows: Iterable[Row], width: int, notes: list[str]) -> Iterator[Row]:
    last: list[Row] = []
    for row in rows:
        last.append(row)
        if len(last) > _MOST_FOOTER_ROWS:
            yield last.pop(0)
    while len(last) > 1 and _is_footer([_tidy(cell) for cell in last[-1][1]], last[0], width):
        line, cells = last.pop()
        notes.append(f"skipped line {line} below the data: {_shown(cells)}")
    yield from last


def _is_footer(cells: list[str], earlier: Row, width: int) -> bool:
    if _SUMMARY.fullmatch(cells[0]) and not _SUMMARY.fullmatch(_tidy(earlier[1][0])):
        return True
    return width > 1 and _width(cells) == 1 and _is_word(cells[0])


def _fitted(rows: Iterable[Row], width: int, notes: list[str] | None) -> Iterator[Row]:
    for line, cells in rows:
        if len(cells) > width and _width(cells) > width:
            raise InputError(
                f"line {line} has {_width(cells)} values for {width} columns; if the header or "
                "the separator was mistaken, give --header-row or --separator"
            )
        if len(cells) < width and notes is not None:
            notes.append(
                f"line {line} has only {len(cells)} of {width} values; "
                "the rest count as missing, here and in any later short line"
            )
            notes = None
        yield line, cells[:width]
