"""From readings' fields to their sources' signals. A signal is taken in when it first appears."""

import logging
import struct
from collections import Counter
from collections.abc import Callable, Sequence
from math import isfinite, isnan, nan
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from siameseduo.errors import InputError
from siameseduo.learning.jit import kernel
from siameseduo.learning.method import Floats
from siameseduo.limits import FEATURES, FIELDS
from siameseduo.messages import roles
from siameseduo.messages.quality import QUALITY, flags_among, is_good, without_bad
from siameseduo.messages.records import Features
from siameseduo.messages.shapes import Numbers
from siameseduo.messages.values import is_stand_in, is_truth, number, state_code
from siameseduo.settings.model import ModelSettings
from siameseduo.signals import kinds
from siameseduo.signals.batch import Batch, Batcher, Indices
from siameseduo.signals.coded import Coded
from siameseduo.signals.derived import Derived
from siameseduo.signals.fields import fields_of, why_unwatched
from siameseduo.signals.schema import NO_VALUE, UNREADABLE, sentinels
from siameseduo.signals.table import SignalTable, SourceSignals

log = logging.getLogger(__name__)

_MOST_FOUND_WORDS = 24  # in a field that `states` does not name; with more it is free text
_WORD_LENGTH, _MOST_SHAPES, _MOST_LOGGED = 64, 64, 200
_NOWHERE = -1

# A reading's values: each one's place among its source's signals as an int32, and then as float64s.
Values = tuple[bytes, bytes]
NO_VALUES: Values = (b"", b"")


class _Shape(NamedTuple):
    """The quick way to read the readings that have just these fields."""

    places: bytes  # of the numbers, and then of the states
    pick: Callable[[Any], tuple[Any, ...]]  # the numbers
    states: tuple[str, ...]
    pack: Callable[..., bytes]
    given_places: bytes  # of every field, in the reading's own order


class Intake:
    """Reads one model's readings into its table of signals, and makes batches of them.

    A number is a gauge or a total, and a field with a few words is a state. Ids, times and free
    text are left out, and so is whatever `include` and `exclude` leave out.

    >>> intake = Intake(ModelSettings(), table := SignalTable(), Counter())
    >>> pump = table.add("pump-1")
    >>> given = {"id": 7, "temp": 70}, {"temp": "71", "mode": "auto"}
    >>> rows = [intake.read(each, pump, time=0) for each in given]
    >>> pump.names, intake.batch([pump.slot] * 2, [0, 60], rows).raw.tolist()
    (('temp', 'mode'), [70.0, nan, 71.0, 0.0])
    """

    def __init__(self, settings: ModelSettings, table: SignalTable, counts: Counter[str]) -> None:
        self.settings, self.batcher = settings, Batcher(table)
        self._table, self._counts, self._derived = table, counts, Derived(settings, table)
        self._causes: dict[str, str | None] = {}  # why each field is no signal, if it is none
        self._free_text: list[tuple[SourceSignals, str]] = []
        self._logged: set[tuple[str, str]] = set()

    def read(self, features: Features, source: SourceSignals, time: float) -> Values:
        """Raises InputError if the reading has no signal, or none that can be read."""
        given: Any = features
        shapes = source.layout.mappings
        if type(given) is Numbers:
            if (shape := shapes.get(given.names)) and not shape.states:
                return shape.given_places, given.packed
        elif type(given) is dict and (shape := shapes.get(tuple(given))):
            try:
                words = [source.words[n].index(_word(given[n])) for n in shape.states]
                return shape.places, shape.pack(*map(float, shape.pick(given)), *words)
            except (TypeError, ValueError, OverflowError):
                pass  # a null, a word for a number, or a new word
        return self._read_each(given, source, time)

    def read_packed(
        self, features: Sequence[Features], sources: Coded[SourceSignals | None]
    ) -> tuple[list[Values], list[int]]:
        """Read at once the sources that sent only packed numbers of one known shape.

        Also gives the rows that are left for `read`. A row with no source has no values.
        """
        every: Any = features
        names = next((each.names for each in every if type(each) is Numbers), None)
        layouts = {own.layout for own in sources.distinct if own} if names else ()
        shapes = ((layout, layout.mappings.get(names)) for layout in layouts)
        known = {layout: s.given_places for layout, s in shapes if s and not s.states}
        placed = sources.map(lambda own: known.get(own.layout, b"") if own else b"")
        packed = [e.packed if type(e) is Numbers and e.names is names else b"" for e in every]
        is_left = np.array([not places for places in placed.distinct], bool)
        if not all(packed):
            is_left[sources.codes[np.array([not each for each in packed])]] = True
        is_read = np.array([own is not None for own in sources.distinct], bool)
        values = list(zip(placed, packed, strict=True))
        for row in np.flatnonzero(is_left[sources.codes]).tolist():
            values[row] = NO_VALUES
        return values, np.flatnonzero((is_left & is_read)[sources.codes]).tolist()

    def batch(
        self,
        slots: Sequence[int] | Indices,
        times: Sequence[float] | Floats,
        rows: Sequence[Values],
    ) -> Batch:
        table, own = self._table, np.array(slots, np.int64)
        starts = np.concatenate([[0], np.cumsum(table.width[own])]).astype(np.int64)
        placed, packed = [row[0] for row in rows], b"".join([row[1] for row in rows])
        given = np.fromiter(map(len, placed), np.int64, len(own)) // 4
        places, values = np.frombuffer(b"".join(placed), np.int32), np.frombuffer(packed)
        raw, missing = np.full(starts[-1], nan), np.array(sentinels(self.settings.missing), float)
        _spread(table.first[own], table.roles, given, places, values, missing, starts, raw)
        self._derived.fill(own, moments := np.array(times, float), starts, raw)
        return self.batcher.batch(own, moments, starts, raw)

    @property
    def left_out(self) -> dict[str, str]:
        """Each field that has been found to be no signal, and why."""
        return {name: cause for name, cause in self._causes.items() if cause}

    def add_derived(self, source: SourceSignals) -> None:
        """Give a place to each derived signal whose operands the source has."""
        if self.settings.derived:
            self._table.add_signals(source, self._derived.names_for(source.layout.places))

    def drop_free_text(self) -> None:
        """Between batches, forget the states that have turned out to have too many words."""
        for source, name in self._free_text:
            if self._table.sources.get(source.slot) is source and name in source.layout.places:
                self._table.forget_signals(source, [name])
                source.words[name] = []  # a state with no place, so that it is not taken in again
                self._table.add_signals(source, [])
                self._counts["free_text"] += 1
        self._free_text.clear()

    def _read_each(self, features: Features, source: SourceSignals, time: float) -> Values:
        fields = fields_of(features)
        flags = self._flags_among(fields)
        without_bad(fields, flags, features=self.settings.include)
        self._take_in(fields, source, time)
        places = source.layout.places
        names = [name for name in fields if name in places]
        skipped: dict[str, str] = {}
        values = [self._value(name, fields[name], source, skipped) for name in names]
        self._count_or_refuse(fields, names, skipped)
        is_flat = type(features) in (dict, Numbers) and list(features) == list(fields)
        if is_flat and not flags and all(self._is_decided(name, source) for name in fields):
            _note_shape(tuple(fields), source)
        return _places(names, source), struct.pack(f"{len(values)}d", *values)

    def _flags_among(self, fields: dict[str, Any]) -> list[str]:
        """The fields that say whether others can be trusted."""
        found = [name for name in flags_among(tuple(fields)) if name not in self.settings.include]
        self._causes |= {n: QUALITY for n in found if is_good(n, fields[n]) is not None}
        return [name for name in found if self._causes.get(name) == QUALITY]

    def _take_in(self, fields: dict[str, Any], source: SourceSignals, time: float) -> None:
        """Give a place to each new signal. A field is judged by its first value."""
        places, new, has_changed = source.layout.places, list[str](), False
        for name, value in fields.items():
            if name in source.words:
                if name in places and _is_number(value) and not self._is_named_state(name):
                    has_changed = source.words.pop(name) is not None  # its first word was an error
            elif name in places:
                if self.settings.states and self._is_named_state(name):
                    source.words[name], has_changed = [], True
            elif self._is_signal(name, value, time):
                if len(places) + len(new) >= FEATURES:
                    self._counts["signals_at_limit"] += 1
                    continue
                new.append(name)
                if self._is_named_state(name) or not _is_number(value):
                    source.words[name] = []
        if new or has_changed:
            self._table.add_signals(source, new)
            self.add_derived(source)

    def _is_signal(self, name: str, value: Any, time: float) -> bool:
        is_blank = self._is_missing(value) or isnan(number(value) or 0)
        if is_blank and not (is_stand_in(value) and self._is_named_state(name)):
            if cause := why_unwatched(name, 0, self.settings):
                self._causes[name] = cause
            return False
        if name not in self._causes:
            if len(self._causes) >= FIELDS:
                self._causes.clear()
            self._causes[name] = why_unwatched(name, value, self.settings, time)
        return self._causes[name] is None

    def _is_decided(self, name: str, source: SourceSignals) -> bool:
        return name in source.layout.places or name in source.words or bool(self._causes.get(name))

    def _is_named_state(self, name: str) -> bool:
        return bool(self.settings.states) and roles.matches(name, self.settings.states)

    def _is_missing(self, value: Any) -> bool:
        return isinstance(value, str) and value.strip() in self.settings.missing

    def _value(
        self, name: str, value: Any, source: SourceSignals, skipped: dict[str, str]
    ) -> float:
        if type(value) is float and name not in source.words:
            return value
        if value is None or self._is_missing(value):
            return nan
        if name in source.words:
            read = nan if isnan(state_code(str(value))) else self._number_of(name, value, source)
        elif (found := number(value)) is None:
            skipped[name] = UNREADABLE
            return nan
        else:
            read = found
        if isnan(read) and is_stand_in(value):
            skipped[name] = NO_VALUE
        return read

    def _number_of(self, name: str, value: Any, source: SourceSignals) -> float:
        """A state's word is known by its place among those that the source has sent."""
        words, word = source.words[name], _word(value)
        if value in self.settings.missing:
            return nan
        if word not in words:
            most = kinds.MOST_WORDS if self._is_named_state(name) else _MOST_FOUND_WORDS
            if len(words) >= most:
                self._free_text.append((source, name))
                self._log_once(name, f"has had over {most} words, and is left out as free text")
                return nan
            words.append(word)
        return float(words.index(word))

    def _count_or_refuse(
        self, fields: dict[str, Any], names: list[str], skipped: dict[str, str]
    ) -> None:
        unreadable = [name for name, kind in skipped.items() if kind == UNREADABLE]
        if unreadable and len(unreadable) == len(names) and not self.settings.align:
            name = unreadable[0]
            raise InputError(f"feature {name!r} is not a number: {fields[name]!r:.40}")
        if not names and all(map(self._causes.get, fields)):
            why = ", ".join(f"{name!r:.40} is {self._causes[name]}" for name in list(fields)[:5])
            raise InputError(f"no field is a feature: {why or 'there are none'}")
        for name, kind in skipped.items():
            self._counts[kind] += 1
            self._log_once(name, f"has {fields[name]!r:.40}, which is taken as missing", kind)

    def _log_once(self, name: str, what: str, kind: str = "") -> None:
        if (name, kind) not in self._logged and len(self._logged) < _MOST_LOGGED:
            self._logged.add((name, kind))
            log.warning("the field %r %s", name, what)


@kernel
def _spread(
    firsts: Indices,
    signal_roles: NDArray[np.uint8],
    given: Indices,
    places: NDArray[np.int32],
    values: Floats,
    missing: Floats,
    starts: Indices,
    raw: Floats,
) -> None:
    """Put each row's values in their places in `raw`, but for those that stand for no value."""
    end = 0
    for row in range(len(given)):
        start, end = end, end + given[row]
        for at in range(start, end):
            place, is_value = places[at], isfinite(values[at])
            if place == _NOWHERE:
                continue
            for sentinel in missing:
                if (
                    values[at] == sentinel
                    and not signal_roles[firsts[row] + place] & kinds.IS_STATE
                ):
                    is_value = False
            if is_value:
                raw[starts[row] + place] = values[at]


def _note_shape(fields: tuple[str, ...], source: SourceSignals) -> None:
    layout = source.layout
    placed = [name for name in fields if name in layout.places]
    numbers = [name for name in placed if name not in layout.states]
    states = tuple(name for name in placed if name in layout.states)
    if len(layout.mappings) >= _MOST_SHAPES:
        layout.mappings.clear()
    pick = itemgetter(*numbers) if numbers[1:] else lambda given: tuple(given[n] for n in numbers)
    pack, places = struct.Struct(f"{len(placed)}d").pack, _places([*numbers, *states], source)
    layout.mappings[fields] = _Shape(places, pick, states, pack, _places(fields, source))


def _places(names: Sequence[str], source: SourceSignals) -> bytes:
    places = source.layout.places
    return struct.pack(f"<{len(names)}i", *(places.get(name, _NOWHERE) for name in names))


def _is_number(value: Any) -> bool:
    return not (is_truth(value) or (read := number(value)) is None or isnan(read))


def _word(value: Any) -> str:
    """Case and outer spaces make no other word, and nor does 3.0 for 3."""
    is_whole = isinstance(value, float) and value.is_integer()
    return str(int(value) if is_whole else value).strip().lower()[:_WORD_LENGTH]
