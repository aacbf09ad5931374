"""Find a table's column of labels, and read it."""

import re

import pyarrow as pa
import pyarrow.compute as pc

from siameseduo.errors import InputError
from siameseduo.messages.roles import LABEL, role_of
from siameseduo.messages.values import STAND_IN
from siameseduo.names import class_name
from siameseduo.tables.grid import Grid
from siameseduo.tables.writing import NO_LABEL, as_written

GUESSED = "as the labels; --label-column names another, or none"
_WHOLE = r"^[-+]?\d+([.,]0*)?$|^-?\d(\.\d*)?[eE]\+?\d+$"


def find_labels(grid: Grid, free: list[int], *, is_ucr: bool) -> int | None:
    """Choose among the `free` columns: by name, else by format, else by place and values."""
    named = [index for index in free if role_of(grid.names[index]) == LABEL]
    named = [index for index in named if grid.names[index].lower() == "label"] or named
    if len(named) > 1:
        choices = " and ".join(repr(grid.names[index]) for index in named)
        raise InputError(f"{choices} could each hold the labels; give --label-column")
    if named or grid.label in free:
        return named[0] if named else grid.label
    free = [index for index in free if grid.columns[index].null_count < len(grid.lines)]
    if len(free) < 2:
        return None
    first, last = _kind(grid.columns[free[0]]), _kind(grid.columns[free[-1]])
    if grid.named:
        chosen = free[-1] if last and not role_of(grid.names[free[-1]]) else None
    elif last == "words":
        chosen = free[-1]
    elif is_ucr and free[0] == 0 and _share(grid.columns[0], _WHOLE) > 0.9:
        chosen = 0
    elif first == last == "codes":
        raise InputError(
            "there is no header, and the first or the last column could hold the labels; "
            f"give --label-column {free[0] + 1}, {free[-1] + 1} or none"
        )
    else:
        chosen = free[0] if first == "words" or (first and not last) else free[-1] if last else None
    if chosen is not None:
        name = repr(grid.names[chosen]) if grid.named else chosen + 1
        grid.notes.append(f"took column {name} {GUESSED}")
    return chosen


def _share(column: pa.ChunkedArray, pattern: str) -> float:
    return float(pc.mean(pc.match_substring_regex(column, pattern)).as_py() or 0)


def _kind(column: pa.ChunkedArray) -> str | None:
    """Whether a column has few enough values to be classes, as words or as small whole numbers."""
    values = pc.unique(column.drop_null())
    filled = len(column) - column.null_count
    if len(values) < 2 or 2 * filled < len(column):
        return None
    if _share(column, r"^[-+\d.,:/ eE]+$") < 0.5:
        # Many numbers with a unit, or beside words for none, are measurements.
        measured = pc.match_substring_regex(values, r"^[-+]?\d[\d.,]*(\s?\D\S*)?$")
        is_gappy = _share(column, f"(?i)^({STAND_IN}|[-+\\d.,e]+)$") == 1
        is_formatted = _share(column, r"^[-+]?\d[\d.,]*( \S{1,5}|ms|[smh])$") == 1
        if (pc.sum(measured).as_py() or 0) > (0 if is_gappy or is_formatted else 8):
            return None
        return "words" if len(values) <= max(4, filled // 2) else None
    few = len(values) <= min(64, max(2, 2 * filled**0.5))
    if not few or _share(column, _WHOLE) < 1:
        return None
    codes = [float(value.replace(",", ".")) for value in values.to_pylist()]
    return "codes" if -1 <= min(codes) <= 1 and max(codes) <= len(codes) + 2 else None


def read_labels(column: pa.ChunkedArray, notes: list[str]) -> list[str | None]:
    """Read a column as class names.

    Names that differ only in case, or in how a number is written, take the first spelling.
    """
    text = as_written(pc.if_else(pc.is_in(column, pa.array(NO_LABEL)), None, column))
    spellings: dict[str, str] = {}
    names: dict[str | None, str | None] = {None: None}
    for written in pc.unique(text.drop_null()).to_pylist():
        name = class_name(written)
        if re.match(_WHOLE, name) and not name.lstrip("+-").isdigit():
            number = float(name.replace(",", "."))
            name = str(int(number)) if number.is_integer() else name
        names[written] = spellings.setdefault(name.casefold(), name)
    bare: dict[str, str] = {}
    for name in spellings.values():
        key = re.sub(r"[\s_-]+", " ", name.casefold()).strip(".,;:!? ")
        if (
            key[:1].isalpha()
            and name[0].isalpha()
            and (other := bare.setdefault(key, name)) != name
        ):
            notes.append(f"{name!r} and {other!r} are two classes; if they are one, mend the file")
    return [names[written] for written in text.to_pylist()]
