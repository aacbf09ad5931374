"""Reads a file's columns of text as signals, and tells which hold no measurements."""

from collections import Counter
from collections.abc import Iterable

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from siameseduo.messages import roles
from siameseduo.messages.values import MOST_STATES, is_truth, missing_note, number, state_code
from siameseduo.tables.grid import Grid
from siameseduo.tables.numbers import NumberParser
from siameseduo.tables.options import TableOptions

Values = NDArray[np.float64]
_SWITCH_WORDS = ("on", "off", "yes", "no")  # a message has true and false as booleans, not words
_USUAL_SENTINELS = (-200, -999, -9999, -32768)


class SignalReader:
    """Reads one file's columns as numbers or states, all with the same decimal mark."""

    def __init__(self, grid: Grid, options: TableOptions, cells: Iterable[pa.ChunkedArray]) -> None:
        self._notes, self._missing = grid.notes, {word.strip().lower() for word in options.missing}
        decimal = options.decimal or grid.decimal
        self._numbers = NumberParser(cells, decimal, options.missing, grid.separator)
        self.states: list[str] = []
        self.words: dict[str, dict[float, str]] = {}  # by column, each number that stands for one
        self.worded: dict[str, int] = {}  # other columns of a few words, and how many

    def read(
        self,
        name: str,
        cells: pa.ChunkedArray,
        lines: NDArray[np.int64],
        insist: bool,
        is_tag: bool = False,
    ) -> Values | None:
        """None for text. A few words are a state if asked for, or if `on` or `off` is one."""
        if words := self._words(cells):
            if insist or is_tag or any(map(is_truth, words)):
                return self._state(name, cells)
            self.worded[name] = len(words)
        read = self._numbers.read(name, cells, lines, insist=insist)
        if read is None:
            return None
        if np.isin(read.values[~np.isnan(read.values)], (0, 1)).all():
            given = pc.unique(pc.utf8_lower(cells)).to_pylist()
            if switched := [word for word in given if word in _SWITCH_WORDS]:
                self.words[name] = {state_code(word): word for word in switched}
        if read.stand_ins:
            self._notes.append(missing_note(name, read.stand_ins))
        if read.unit:
            self._notes.append(f"{name!r} is read in {read.unit}")
        return read.values

    def _words(self, cells: pa.ChunkedArray) -> list[str]:
        """Its values, if they are a few words that come again and are not all true or false."""
        if any(pc.count_distinct(some).as_py() > 3 * MOST_STATES for some in (cells[:200], cells)):
            return []
        given = {word.lower() for word in pc.unique(cells.drop_null()).to_pylist()} - self._missing
        words = [word for word in given if not np.isnan(state_code(word))]
        unread = [word for word in words if number(word.replace(",", ".")) is None]
        is_few = len(words) <= min(MOST_STATES, len(cells) / 2)
        is_worded = not any(word[0] in "+-(.,0123456789" for word in words)
        return words if unread and is_few and is_worded else []

    def _state(self, name: str, cells: pa.ChunkedArray) -> Values:
        places, words = pd.factorize(pc.utf8_lower(cells).to_numpy())
        codes = [np.nan if word in self._missing else state_code(word) for word in words]
        known = [
            f"{w!r:.30} as {c:g}" for w, c in zip(words, codes, strict=True) if not np.isnan(c)
        ]
        self._notes.append(f"{name!r} is a state, with {', '.join(known)}")
        absent = [at for at, code in enumerate(codes) if np.isnan(code)]
        if counts := Counter({words[at]: int((places == at).sum()) for at in absent}):
            self._notes.append(missing_note(name, counts))
        self.states.append(name)
        self.words[name] = dict(zip(codes, words, strict=True))
        return np.asarray(np.array([*codes, np.nan])[places])


def cause_in_values(name: str, values: Values, times: Values | None) -> str | None:
    """Why a column is no signal, if its values show that: it is empty, a time or a row count."""
    places = np.flatnonzero(~np.isnan(values))
    if not len(known := values[places]):
        return "empty"
    steps = np.diff(known := known.clip(-1e300, 1e300))
    if roles.is_moment(name, known[0], None if times is None else times[places[0]]):
        return roles.TIME
    if len(steps) >= 2 and roles.is_epoch(known[0]) and (steps >= 0).all() and steps.any():
        # A total of bytes rises too, but does not keep pace with the clock.
        seconds = np.nan if times is None else times[places[-1]] - times[places[0]]
        paces = (known[-1] - known[0]) / np.array([1, 1e3, 1e6, 1e9]) / (seconds or np.nan)
        if not roles.is_amount(name) and (np.isnan(seconds) or (abs(paces - 1) < 0.05).any()):
            return roles.TIME
    if len(steps) >= 19 and known[0].is_integer() and (steps == 1).all():
        return roles.COUNTER
    return None


def sentinel_notes(features: Values) -> list[str]:
    """Point out the usual stand-ins for no value, where they lie far from every other value."""
    counts = {sentinel: int((features == sentinel).sum()) for sentinel in _USUAL_SENTINELS}
    return [
        f"{sentinel} occurs {count:,} times, far from any other value; "
        f"if it means no value, give --missing {sentinel}"
        for sentinel, count in counts.items()
        if count > 2 and not (np.abs(features - sentinel) < 0.4 * -sentinel).sum() > count
    ]
