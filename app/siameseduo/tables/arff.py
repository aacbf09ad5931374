"""Reads Weka's ARFF, dense or sparse. SciPy's reader knows no sparse rows, strings or Unicode."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Self

from siameseduo.errors import InputError
from siameseduo.tables.grid import Grid, Row, distinct, gather

_QUOTED = r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*\""""
_ATTRIBUTE = re.compile(rf"(?i)@attribute\s+({_QUOTED}|[^\s{{]+)\s*(\{{.*\}}|\w+).*")
# In a sparse row, each value follows its column's number.
_ITEM = re.compile(rf"""\s*+((?:\d+\s+)?(?:{_QUOTED})|[^,'"]*+)\s*+(,|$)""")
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|[0-7]{1,3}|.)")
_ESCAPED = {"n": "\n", "r": "\r", "t": "\t", "b": "\b", "f": "\f"}
_NUMERIC, _TEXT = ("numeric", "real", "integer"), ("string", "date")


@dataclass(frozen=True)
class _Attribute:
    name: str
    is_numeric: bool
    choices: dict[str, None]  # of a nominal attribute, in order

    @classmethod
    def declared_by(cls, line: str) -> Self:
        if not (found := _ATTRIBUTE.fullmatch(line)):
            raise ValueError("it should be @attribute NAME TYPE")
        name, kind = _unquoted(found[1]), found[2]
        if kind.startswith("{"):
            return cls(name, False, dict.fromkeys(map(_unquoted, _items(kind[1:-1]))))
        if kind.lower() not in _NUMERIC + _TEXT:
            raise ValueError(f"an attribute of type {kind!r:.40} cannot be read")
        return cls(name, kind.lower() in _NUMERIC, {})

    def cell(self, item: str) -> str | None:
        if item in ("?", ""):
            return None
        value = _unquoted(item)
        if self.is_numeric:
            float(value)
        elif self.choices and value not in self.choices:
            raise ValueError(f"{value!r:.40} is not among the values of {self.name!r:.40}")
        return value


def read_arff(lines: Iterable[str]) -> Grid:
    """Read the attributes as columns. A nominal last one holds the labels."""
    numbered = ((number, line.strip()) for number, line in enumerate(lines, 1))
    content = ((number, line) for number, line in numbered if line and line[0] != "%")
    attributes: list[_Attribute] = []
    for number, line in content:
        if line.lower().startswith("@data"):
            break
        try:
            if not line.lower().startswith("@relation"):
                attributes.append(_Attribute.declared_by(line))
        except ValueError as error:
            raise _invalid(number, error) from None
    else:
        raise InputError("it is not valid ARFF: it has no @data line")

    def rows() -> Iterator[Row]:
        for number, line in content:
            try:
                yield number, (_sparse if line[0] == "{" else _dense)(line, attributes)
            except ValueError as error:
                raise _invalid(number, error) from None

    names = distinct(attribute.name for attribute in attributes)
    label = len(names) - 1 if attributes and attributes[-1].choices else None
    return Grid(names, *gather(rows(), len(names)), label=label, decimal=".")


def _dense(line: str, attributes: list[_Attribute]) -> list[str | None]:
    if len(items := _items(line)) != len(attributes):
        raise ValueError(f"it has {len(items)} values for {len(attributes)} attributes")
    return list(map(_Attribute.cell, attributes, items))


def _sparse(line: str, attributes: list[_Attribute]) -> list[str | None]:
    """A value that is left out is 0, or a nominal attribute's first."""
    if not line.endswith("}"):
        raise ValueError("a sparse row should end in }")
    cells: list[str | None] = [next(iter(each.choices), "0") for each in attributes]
    for item in filter(None, _items(line[1:-1])):
        column, *value = item.split(maxsplit=1)
        if not (value and column.isdecimal() and int(column) < len(cells)):
            raise ValueError(f"{item!r:.40} is not an attribute's number and a value")
        cells[int(column)] = attributes[int(column)].cell(value[0])
    return cells


def _items(text: str) -> list[str]:
    """Split at the commas that are outside quotes."""
    if "'" not in text and '"' not in text:
        return [item.strip() for item in text.split(",")]
    items, at = [], 0
    while found := _ITEM.match(text, at):
        items.append(found[1].strip())
        if not found[2]:
            return items
        at = found.end()
    raise ValueError("a quote is not closed, or is in the middle of a value")


def _unquoted(item: str) -> str:
    return _ESCAPE.sub(_unescaped, item[1:-1]) if item.startswith(("'", '"')) else item


def _unescaped(escape: re.Match[str]) -> str:
    code = escape[1]
    if len(code) == 5:  # half of a surrogate pair is no character
        return chr(int(code[1:], 16)).encode(errors="replace").decode()
    return chr(int(code, 8)) if code[0] in "01234567" else _ESCAPED.get(code, code)


def _invalid(number: int, error: ValueError) -> InputError:
    return InputError(f"line {number} is not valid ARFF: {error!s:.120}")
