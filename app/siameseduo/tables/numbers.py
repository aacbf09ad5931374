"""Columns of text as numbers, whichever way the file spells them."""

from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from siameseduo.errors import InputError
from siameseduo.messages.units import UNIT, Unit, unit_of
from siameseduo.messages.values import FALSE, NO_VALUE, STAND_IN, TRUE

_TRUTH = {"1": TRUE, "0": FALSE}
_PLAIN = r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$"
_SPACING = " '\u00a0\u202f\u2019"
_OTHER = {".": ",", ",": "."}
_WITH_UNIT = rf"^(?P<number>[-+\d.,{_SPACING}\x{{2212}}]*\d)(?P<unit>[\s\p{{Zs}}]?{UNIT})$"
_MOST_UNITS = 30


class Numbers(NamedTuple):
    """A column that has been read as numbers."""

    values: NDArray[np.float64]  # NaN for missing
    stand_ins: Counter[str] = Counter()  # the words for no value that it had
    unit: str | None = None


def _grouped(mark: str) -> str:
    """A whole number in groups of three, in a file whose decimal mark is `mark`."""
    return rf"[-+]?[1-9]\d{{0,2}}([{_OTHER[mark]}{_SPACING}]\d{{3}})+"


def _spelt_with(mark: str) -> str:
    return rf"^({_grouped(mark)}|[-+]?\d*)([{mark}]\d*)?([eE][-+]?\d+)?$"


def _marks(column: pa.ChunkedArray) -> set[str]:
    """The decimal marks that some value can only be read with."""
    fits = {mark: pc.match_substring_regex(column, _spelt_with(mark)) for mark in ".,"}
    return {mark for mark in ".," if pc.any(pc.and_not(fits[mark], fits[_OTHER[mark]])).as_py()}


def _without_units(
    column: pa.ChunkedArray,
) -> tuple[pa.ChunkedArray, NDArray[np.float64] | float, str | None]:
    """The cells less the unit that most have, each one's factor, and the unit if any is scaled.

    A cell in another unit, or in none, is left as no number.
    """
    is_plain = pc.match_substring_regex(column, _PLAIN)
    parts = pc.extract_regex(pc.if_else(is_plain, None, column), _WITH_UNIT)
    counted = pc.value_counts((written := pc.struct_field(parts, "unit")).drop_null()).to_pylist()
    if len(counted) > _MOST_UNITS:
        return column, 1.0, None
    units: dict[str, Unit] = {}
    counts: Counter[str] = Counter()
    has_durations = any(each["values"].strip() in ("ms", "s", "h", "d") for each in counted)
    for each in counted:
        text = each["values"].strip()
        if unit := unit_of(
            "min" if text == "m" and has_durations else text, text != each["values"]
        ):
            units[each["values"]] = unit
            counts[unit.name] += each["counts"]
    is_zero = pc.is_in(column, pa.array(["0"]))
    if 2 * counts.total() <= len(column) - column.null_count - (pc.sum(is_zero).as_py() or 0):
        return column, 1.0, None
    [(name, _)] = counts.most_common(1)
    fitting = {text: unit.factor for text, unit in units.items() if unit.name == name}
    places = pc.index_in(written, pa.array(fitting))
    others = pc.if_else(is_zero, column, pc.binary_join_element_wise(column, "?", ""))
    numbers = pc.if_else(pc.is_valid(places), pc.struct_field(parts, "number"), others)
    return (
        numbers,
        np.array([*fitting.values(), 1])[places.fill_null(-1).to_numpy()],
        name if set(fitting.values()) != {1} else None,
    )


class NumberParser:
    """Reads the columns of one file, which share a decimal mark and words for missing values."""

    def __init__(
        self,
        columns: Iterable[pa.ChunkedArray],
        decimal: str | None,
        missing: Sequence[str],
        separator: str,
    ) -> None:
        if decimal not in (None, ".", ","):
            raise InputError("--decimal takes . or ,")
        self._stated = decimal
        self._separator = separator
        self._no_value = pa.array([*NO_VALUE, *(word.strip().lower() for word in missing)])
        self._sentinels: list[float] = []
        for word in missing:
            with suppress(ValueError):
                self._sentinels.append(float(word.replace(",", ".")))
        self._marks = {decimal} if decimal else set().union(*(_marks(c[:2000]) for c in columns))

    def read(
        self, name: str, column: pa.ChunkedArray, lines: NDArray[np.int64], *, insist: bool = False
    ) -> Numbers | None:
        """Read a column as numbers. None if it is mostly words."""
        if self._marks == {"."}:
            with suppress(pa.ArrowInvalid):
                return Numbers(self._finished(column))
        is_stand_in = pc.match_substring_regex(pc.utf8_lower(column), f"^({STAND_IN})$")
        counted = pc.value_counts(column.filter(is_stand_in)).to_pylist()
        stand_ins = Counter({each["values"]: each["counts"] for each in counted})
        is_declared = pc.is_in(pc.utf8_lower(column), self._no_value)
        text, factors, unit = _without_units(
            pc.if_else(pc.or_(is_stand_in, is_declared), None, column)
        )
        text = pc.utf8_lower(pc.utf8_normalize(text, "NFKC"))
        text = pc.if_else(pc.is_in(text, self._no_value), None, text)
        for digit, words in _TRUTH.items():
            text = pc.if_else(pc.is_in(text, pa.array(words)), digit, text)
        text = pc.replace_substring(text, "\N{MINUS SIGN}", "-")
        text = pc.replace_substring_regex(text, r"^\(([\d.,]+)\)$|^([\d.,]+)-$", r"-\1\2")

        either = pc.match_substring_regex(text, f"{_spelt_with('.')}|{_spelt_with(',')}")
        if not insist and 2 * (pc.sum(either).as_py() or 0) < len(text) - text.null_count:
            return None
        mark = self._mark(name, text, lines)
        bare = pc.replace_substring_regex(text, f"[{_OTHER[mark]}{_SPACING}]", "")
        bare = pc.replace_substring(bare, ",", ".")
        good = pc.and_(
            pc.match_substring_regex(text, _spelt_with(mark)),
            pc.match_substring_regex(bare, _PLAIN),
        )
        if (row := pc.index(good, False).as_py()) >= 0:
            raise InputError(
                f"line {lines[row]}: {column[row].as_py()[:40]!r} in column {name!r} is not a "
                "number; mend it, declare it with --missing, or give --ignore-column"
            )
        return Numbers(self._finished(bare) * factors, stand_ins, unit)

    def _mark(self, name: str, text: pa.ChunkedArray, lines: NDArray[np.int64]) -> str:
        if self._stated:
            return self._stated
        own = _marks(text)
        marks = own or self._marks
        if len(marks) == 1:
            return next(iter(marks))
        # Without other evidence a point is a decimal point, except between semicolons.
        doubtful = "[.,]" if self._separator == ";" and not own else ","
        row = pc.index(pc.match_substring_regex(text, rf"^[-+\d.]*{doubtful}\d"), True).as_py()
        if row < 0:
            return "."
        raise InputError(
            f"line {lines[row]}: {text[row].as_py()[:40]!r} in column {name!r} may have a decimal "
            "mark or a thousands mark; give --decimal . or --decimal ,"
        )

    def _finished(self, text: pa.ChunkedArray) -> NDArray[np.float64]:
        values = pc.cast(text, pa.float64()).to_numpy()
        return np.where(np.isfinite(values) & ~np.isin(values, self._sentinels), values, np.nan)
