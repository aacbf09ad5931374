"""A file's columns by name, and which of them have yet to be given a role."""

import unicodedata
from collections.abc import Iterable, Sequence
from difflib import get_close_matches

import pandas as pd

from siameseduo.errors import InputError
from siameseduo.messages import roles
from siameseduo.tables.grid import Grid
from siameseduo.tables.options import TableOptions
from siameseduo.tables.writing import as_written, name_as_written


def folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).strip().casefold()


def find_column(titles: Sequence[str], name: str, flag: str) -> int:
    """Find a column by its name in any case, or by its number from 1."""
    if name in titles:
        return titles.index(name)
    if folded(name) in (plain := list(map(folded, titles))):
        return plain.index(folded(name))
    if name.isdecimal() and 0 < int(name) <= len(titles):
        return int(name) - 1
    if name in ("first", "last"):
        return 0 if name == "first" else len(titles) - 1
    near = get_close_matches(name, titles, 5, 0.5) or titles[:8]
    raise InputError(f"{flag}: there is no column {name!r}; it has {', '.join(map(repr, near))}")


class Columns:
    """Hands a file's columns out to their roles, such as time, source and label.

    Each role takes the column that its flag names, or one with a usual name. Those that are still
    `free` at the end may become features.
    """

    def __init__(self, grid: Grid, options: TableOptions) -> None:
        grid.names = [unicodedata.normalize("NFC", name_as_written(name)) for name in grid.names]
        self.grid, self.options = grid, options
        self.titles = [name or f"column {index + 1}" for index, name in enumerate(grid.names)]
        self.folded = list(map(folded, self.titles))
        self.unknown: list[tuple[str, InputError]] = []  # names in flags, which may yet be tags
        self.ignored = self._all(options.ignore_columns, "--ignore-column")
        self.wanted = self._all(options.feature_columns, "--feature-column")
        exact = [name for name in options.feature_columns if "*" not in name]
        self.forced = self._all(exact, "--feature-column")
        self.free = [index for index in range(len(grid.names)) if index not in self.ignored]
        self.chosen: dict[str, str] = {}  # the title for each role

    def check_known(self, tags: Iterable[str] = ()) -> None:
        known = list(map(folded, tags))
        for name, error in self.unknown:
            if not any(roles.matches(tag, [folded(name)]) for tag in known):
                raise error

    def unclaimed(self) -> list[int]:
        return [index for index in self.free if index not in self.forced]

    def likeliest(self, usual: Sequence[str], but: Iterable[int | None] = ()) -> int | None:
        among = {self.titles[index]: index for index in self.unclaimed() if index not in but}
        return among.get(roles.likeliest(among, usual) or "")

    def named(self, role: str, usual: str | None = None) -> int | None:
        """The column that the role's flag names, or else the one with the usual name."""
        if (name := getattr(self.options, f"{role}_column")) is None:
            return next((i for i in self.unclaimed() if self.folded[i] == usual), None)
        return None if name == "none" else find_column(self.titles, name, f"--{role}-column")

    def take(self, role: str, index: int | None) -> int | None:
        if index is not None:
            self.free = [other for other in self.free if other != index]
            self.chosen.setdefault(role, self.titles[index])
        return index

    def series(self, index: int) -> "pd.Series[str]":
        column = self.grid.columns[index].to_numpy()
        return pd.Series(column, self.grid.lines, "str", self.titles[index])

    def texts(self, index: int) -> list[str]:
        texts = as_written(self.grid.columns[index]).fill_null("").to_pylist()
        return [unicodedata.normalize("NFC", text) for text in texts]

    def _all(self, names: Iterable[str], flag: str) -> set[int]:
        found = set()
        for name in names:
            pattern = [folded(name)]
            fitting = {i for i, title in enumerate(self.folded) if roles.matches(title, pattern)}
            try:
                found |= fitting or {find_column(self.titles, name, flag)}
            except InputError as error:
                self.unknown.append((name, error))
        return found
