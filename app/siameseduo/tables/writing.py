"""CSV for people, who will open it in a spreadsheet: text must not run as a formula.

Text that a spreadsheet or our own reader would take for something else is written behind an
apostrophe, and reading takes that apostrophe off again. Text with a space at either end gets one at
each end.
"""

import csv
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from siameseduo.errors import InputError

NO_LABEL = ("?", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "null", "NULL")

_RISKY = "(?:[-=+@\t\r\uff1d\uff0b\uff0d\uff20]|(?:" + "|".join(map(re.escape, NO_LABEL)) + ")$)"
_NEEDS_GUARD = re.compile(f"'*{_RISKY}")
_GUARDED = f"^'('*{_RISKY})"
_SPACE = "[ \t\r\n\u00a0\u200b]"
_SPACED = f"'*(?:{_SPACE}.*|.*{_SPACE})'*"
_NEEDS_ENCLOSING = re.compile(_SPACED, re.DOTALL)
_WRITTEN = f"(?s)^'({_SPACED})'$|{_GUARDED}"
_PLAIN_NUMBER = re.compile(r"-\d+(\.\d+)?")


def write_csv(path: str | Path, header: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    """Write UTF-8. None and NaN become empty cells."""
    try:
        with Path(path).open("w", encoding="utf-8", newline="") as file:
            writer = csv.writer(file)
            writer.writerow(map(_cell, header))
            writer.writerows(map(_cell, row) for row in rows)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from error


def _cell(value: object) -> object:
    if not isinstance(value, str):
        return None if value != value else value
    if _NEEDS_ENCLOSING.fullmatch(value):
        return f"'{value}'"
    risky = _NEEDS_GUARD.match(value) and not _PLAIN_NUMBER.fullmatch(value)
    return f"'{value}" if risky else value


def as_written(column: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.replace_substring_regex(column, _WRITTEN, r"\1\2")


def name_as_written(name: str) -> str:
    return re.sub(_WRITTEN, r"\1\2", name)
