"""What comes before a reading's fields are taken: aliases, percentiles, rates and alignment.

All of it goes by name, so a source's state outlives a change of the model's features.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache, partial
from math import inf, isfinite, isnan, nan
from typing import Any

from msgspec import Struct, field, structs

from siameseduo.errors import InputError
from siameseduo.limits import FIELDS, NAME_LENGTH
from siameseduo.messages import roles
from siameseduo.messages.histograms import Bucket, Histogram, bucket_named, percentile_names
from siameseduo.messages.quality import without_bad
from siameseduo.messages.records import Reading
from siameseduo.messages.sessions import Birth, Changes, Death, History
from siameseduo.messages.shapes import Numbers
from siameseduo.messages.values import RATE, Rise, RunningTotal, number
from siameseduo.settings.model import ModelSettings
from siameseduo.signals import totals
from siameseduo.signals.alignment import Aligner, OpenRows, PreparedReading
from siameseduo.signals.fields import fields_of, is_counter, why_unwatched
from siameseduo.signals.percentiles import Counted
from siameseduo.signals.schema import Schema
from siameseduo.signals.totals import Total

_ROWS_TO_SEE = 3  # before the features are fixed, since the first may be a part of one
_ESTABLISHED = 8  # moments; before that, a total that appears was only slower to be sent
_SLOWER_CLOCK = 3600  # seconds by which a device's clock may lag that of its edge node
_NUMBERS, _SCALARS, _ENTRY_BYTES = (float, int), (float, str, int, bool), 120

Refused = list[tuple[Reading, str]]


class SourceValues(Struct, array_like=True, gc=False):
    """One source's."""

    open: OpenRows = field(default_factory=OpenRows)
    totals: dict[str, Total] = {}
    declared: dict[str, tuple[str, int]] = {}  # by its birth
    session: int | None = None
    is_dead: bool = False
    born: float = 0.0
    time: float = -inf  # of its latest values
    step: float = 0.0  # since the moment before
    moments: int = 0  # different times so far
    histograms: dict[str, Counted] = {}

    def size(self) -> int:
        entries = sum(len(row.values) for row in self.open.rows) + len(self.open.held)
        entries += sum(each.size() for each in self.histograms.values())
        return _ENTRY_BYTES * (entries + len(self.totals) + len(self.declared))


# Each source whose name starts with this text.
Under = Callable[[str], Iterable[tuple[str, SourceValues]]]


class Preparer:
    """One model's. With `align`, it fixes the schema if there is none."""

    def __init__(
        self, settings: ModelSettings, schema: Schema | None, counts: Counter[str]
    ) -> None:
        self._counts = counts
        self._given = settings  # whose `counters` also name totals that are no features
        self._settings = settings = schema.applied_to(settings) if schema else settings
        self.is_needed = bool(settings.align or settings.counters or self._given.counters)
        self._aligner = Aligner(settings.align, settings.join, counts) if settings.align else None
        self.others: dict[str, Any] = {}  # fields that are no features, with a value of each
        self._first_values: dict[str, Any] = {}
        self._is_counter = lru_cache(FIELDS)(partial(is_counter, settings=self._given))
        self._is_left_out = lru_cache(FIELDS)(partial(why_unwatched, value=0, settings=settings))
        self._follow(schema)

    @property
    def aligns(self) -> bool:
        return self._aligner is not None

    def take(
        self, readings: Sequence[Reading], sources: Sequence[SourceValues], under: Under
    ) -> tuple[list[Reading], Refused]:
        aligner, refused = self._aligner, Refused()
        made = aligner.made if aligner else []
        for reading, own in zip(readings, sources, strict=True):
            values: Any = reading.features
            if type(values) is History:  # sent after the present values, which it must not replace
                self._counts["late"] += 1
                continue
            if type(values) is Changes and 0 < own.born - reading.time < _SLOWER_CLOCK:
                reading = structs.replace(reading, time=own.born)  # no change precedes its birth
            if reading.time > own.time:
                own.time, own.step = reading.time, reading.time - own.time
                own.moments += 1
            if type(values) is Numbers:
                values = values.as_dict()
            if type(values) is dict and len(values) == 1 and aligner and self.schema:
                [(name, value)] = values.items()  # the usual message, quickly
                is_plain = name in self._plain or (name in self._met and reading.source)
                if is_plain and type(value) in _SCALARS:
                    aligner.add(own.open, reading, values)
                    continue
            try:
                if isinstance(values, Changes):
                    values = self._named(reading, values, own, under, refused)
                if not (aligner or isinstance(values, dict)):
                    made.append(reading)
                    continue
                values = self._flat(values)
                percentiles = self._take_percentiles(values, reading.time, own)
                values = self._with_rates(values, reading, own)
                values.update(percentiles)
                if aligner:
                    self._align(aligner, reading, values, own)
                else:
                    about = reading.id, reading.model, reading.source, reading.time
                    made.append(PreparedReading(*about, values, reading.record, reading))
            except InputError as error:
                refused.append((reading, str(error)))
        return self._take_made() if aligner else made, refused

    def close(self, model: str, source: str, own: SourceValues, force: bool) -> list[Reading]:
        """Its open rows, when no more is coming for them. Raises if no field is a feature."""
        if self._aligner and own.open.is_waiting:
            if self.schema is None and (force or self._settings.include):
                self._fix_schema(own)
            if self.schema:
                self._aligner.close(own.open, own.open.rows, Reading("", model, source, 0, ()))
        return self._take_made()

    def _take_made(self) -> list[Reading]:
        made = list(self._aligner.made) if self._aligner else []
        if self._aligner:
            self._aligner.made.clear()
        return made

    def _follow(self, schema: Schema | None) -> None:
        self.schema = schema
        self._wanted = frozenset(schema.fields.names if schema else ())
        self._counters = frozenset(schema.counters if schema else ())
        self._plain = self._wanted - self._counters
        self._met: set[str] = set()  # other signals that need nothing done to them
        self._bucket = lru_cache(FIELDS)(self._wanted_bucket)
        if self._aligner:
            self._aligner.signals = self._wanted

    def _flat(self, values: Any) -> dict[str, Any]:
        if type(values) is dict and len(values) == 1:
            [(name, value)] = values.items()
            if type(value) in _SCALARS and type(name) is str and len(name) <= NAME_LENGTH:
                return {name: value}
        return without_bad(fields_of(values), self.schema.flags if self.schema else ())

    def _named(
        self, reading: Reading, values: Changes, own: SourceValues, under: Under, refused: Refused
    ) -> dict[str, Any]:
        if isinstance(values, Birth):
            self._forget_values(reading, own)
            own.declared, own.session = dict(values.declared), values.session
            own.born = reading.time
        # The broker may announce an old session's death after the new one's birth.
        if not isinstance(values, Death):
            own.is_dead = False
        elif None in (values.session, own.session) or values.session == own.session:
            devices = under(f"{reading.source}/") if reading.source.count("/") == 1 else ()
            for name, each in [(reading.source, own), *devices]:
                self._forget_values(Reading("", reading.model, name, 0, (), reading.record), each)
                each.is_dead = True
        named, unknown = values.named(own.declared)
        if unknown:
            cause = f"no birth of {reading.source!r} has named the alias {unknown!r}"
            if not unknown.startswith("#"):
                cause = f"no birth of {reading.source!r} has said whether {unknown!r} has a sign"
            refused.append((reading, f"{cause}: ask its node for a rebirth"))
        return named

    def _forget_values(self, by: Reading, own: SourceValues) -> None:
        if self._aligner and self.schema:
            self._aligner.close(own.open, own.open.rows, by)
            own.open = OpenRows()

    def _take_percentiles(
        self, values: dict[str, Any], time: float, own: SourceValues
    ) -> dict[str, Any]:
        """Take the histograms and their buckets out of `values`, and give their percentiles."""
        made: dict[str, Any] = {}
        for name in [n for n, v in values.items() if self._bucket(n) or type(v) is Histogram]:
            given, bucket = values.pop(name), self._bucket(name)
            histogram = bucket.histogram if bucket else name
            if histogram not in own.histograms and len(own.histograms) < FIELDS:
                own.histograms[histogram] = Counted()
            counted = own.histograms.get(histogram) or Counted()
            if bucket:
                count = self._total(given)
                found = counted.take_bucket(bucket.bound, nan if count is None else count, time)
            else:
                found = counted.take(given, time)
            if found:
                names = percentile_names(histogram, "_" if bucket else ".")
                made.update(zip(names, found, strict=True))
        return made

    def _wanted_bucket(self, name: str) -> Bucket | None:
        """A bucket that the settings exclude, or take for a feature itself, is left as it is."""
        if (bucket := bucket_named(name)) is None or name in self._wanted or name in self._counters:
            return None
        is_named = not {name, name.partition("{")[0]}.isdisjoint(self._given.include)
        return None if is_named or roles.matches(name, self._given.exclude) else bucket

    def _with_rates(
        self, values: dict[str, Any], reading: Reading, own: SourceValues
    ) -> dict[str, Any]:
        time, is_checked = reading.time, self._settings.checks_signals(reading.source)
        counters = [name for name in values if name in self._counters]
        if self._given.counters and (is_checked or self.schema is None):
            others = values.keys() - self._counters - self._wanted
            counters += sorted(filter(self._is_counter, others))
        if len(values) == 1 and not counters:  # a sample, whose format may give its type
            counters = [name for name, value in values.items() if self._is_typed(name, value)]
        for name in counters:
            given = values[name] if name in self._wanted else values.pop(name)
            value = self._total(given)
            if (total := own.totals.get(name)) and type(given) is Rise:
                value = total.value + given
            elif total and type(given) is RunningTotal and total.time < given.start < time:
                own.totals[name] = Total(0.0, given.start)  # it has started again since
            rate: float | str | None = None
            if value is None or not isfinite(value):
                rate = given if isinstance(given, str) else None  # to be counted
            elif total := own.totals.get(name):
                rate = None if isnan(rise := totals.rate(total, value, time)) else rise
            elif len(own.totals) < FIELDS:
                own.totals[name] = Total(value, time)
                if is_checked and value > 0 and own.moments > _ESTABLISHED:
                    rate = value / own.step  # exporters leave a counter out until it has risen
            values[name + RATE] = rate
        if len(values) <= 2:  # open rows are stored, and can hold only plain numbers
            values |= {n: float(v) for n, v in values.items() if type(v) in (Rise, RunningTotal)}
        return values

    def _is_typed(self, name: str, value: Any) -> bool:
        """Whether its format says that it is a total, and the classifier does not have it raw."""
        return type(value) in (Rise, RunningTotal) and name not in self._wanted

    def _total(self, given: Any) -> float | None:
        missing, value = self._settings.missing, number(given)
        return None if missing and (given in missing or value in map(number, missing)) else value

    def _align(
        self, aligner: Aligner, reading: Reading, values: dict[str, Any], own: SourceValues
    ) -> None:
        if self.schema is None:
            _add_first(self._first_values, values)
            if len(self._first_values) > FIELDS:
                self._first_values.clear()
                raise InputError(f"the messages have more fields than the limit of {FIELDS}")
        elif self._settings.checks_signals(reading.source):
            others = values.keys() - self._wanted - self._met
            if left_out := set(filter(self._is_left_out, others)):
                values = {name: v for name, v in values.items() if name not in left_out}
            if len(self._met) < FIELDS:
                self._met.update(n for n in others - left_out if not self._is_counter(n))
        elif not values.keys() <= self._wanted:
            self.others |= {name: v for name, v in values.items() if name not in self._wanted}
            values = {name: v for name, v in values.items() if name in self._wanted}
        if values:
            aligner.add(own.open, reading, values)
        if self.schema is None and len(own.open.rows) >= _ROWS_TO_SEE:
            try:
                self._fix_schema(own)
            except InputError:
                del own.open.rows[0]
                raise
            aligner.close_before(own.open, own.open.rows[-1], reading)

    def _fix_schema(self, own: SourceValues) -> None:
        for row in own.open.rows:  # they may be from before a restart
            _add_first(self._first_values, row.values)
        first, time = self._first_values, own.open.rows[0].time
        self._follow(Schema.for_readings(first, self._settings, time))
        self._first_values = {}


def _add_first(first: dict[str, Any], values: dict[str, Any]) -> None:
    """A number tells more of a field than a word, which may stand in for one."""
    for name, value in values.items():
        if first.get(name) is None or (type(first[name]) is str and type(value) in _NUMBERS):
            first[name] = value
