"""A model's features: fixed by its first reading or label."""

import struct
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from functools import cached_property
from itertools import chain, starmap
from math import isnan, nan
from operator import itemgetter
from typing import Any, Self

import numpy as np

from siameseduo.errors import InputError
from siameseduo.learning.method import Floats
from siameseduo.limits import FEATURES
from siameseduo.messages import roles
from siameseduo.messages.quality import QUALITY, without_bad
from siameseduo.messages.readings import Features
from siameseduo.messages.values import FALSE, RATE, TRUE, is_stand_in, is_truth, number, state_code
from siameseduo.settings.model import ModelSettings, WindowSettings
from siameseduo.signals.fields import DROPPED, causes_among, fields_of, is_counter, listed
from siameseduo.signals.summaries import split_name, summary_names

_MOST_LEFT_OUT = 200
ABSENT = "none of the model's features is there"
NO_VALUE, UNREADABLE = "no_value", "unreadable"
# How often each kind of text stood in a feature's place, with the feature and the text.
Skipped = Counter[tuple[str, str, str]]


@dataclass(frozen=True)
class InputForm:
    """The settings, beside the window and the sentinels, that shape what a model is shown."""

    baseline: int | None
    baseline_as: str
    join: float | None
    align: float | None = None

    @classmethod
    def of(cls, settings: ModelSettings) -> Self:
        return cls(settings.baseline, settings.baseline_as, settings.join, settings.align)

    @property
    def values(self) -> str:
        """What a feature's number means. Examples of one meaning cannot teach another."""
        return f"{self.baseline_as}s from a baseline" if self.baseline else "raw values"


@dataclass(frozen=True)
class Schema:
    names: tuple[str, ...]
    named: bool  # False if features come as a list
    left_out: dict[str, str] = field(default_factory=dict)  # each other field, and why
    order: tuple[str, ...] = ()  # of the fields, for a reading that gives them as a list
    untyped: tuple[str, ...] = ()  # empty at first, so text in them is no fault
    missing: tuple[float | str, ...] = ()
    window: WindowSettings | None = None  # if set, the names are `field:summary`
    form: InputForm | None = None  # None only in a model stored before this was
    states: tuple[str, ...] = ()  # the fields in which any word is a value

    @classmethod
    def infer(cls, features: Features, settings: ModelSettings, time: float | None = None) -> Self:
        """From an example, whose features are a window's if the model has windows."""
        if settings.window is None:
            return cls.for_readings(features, settings, time)
        given = fields_of(features)
        fields = tuple(dict.fromkeys(split_name(name)[0] for name in given))
        places = _places(len(fields))
        order = places if set(fields) == set(places) else ()
        missing, form = tuple(settings.missing), InputForm.of(settings)
        states = tuple(name for name in fields if roles.matches(name, settings.states))
        schema = cls(fields, True, order=order, missing=missing, form=form, states=states)
        schema = schema._windowed(settings.window)
        if not given or given.keys() != set(schema.names):
            raise InputError(
                "the model uses windows, so an example needs a window's features, such as "
                f"'FIELD:{summary_names(settings.window)[0]}'; `teach` makes them from a file"
            )
        schema.vector(features)
        return schema

    @classmethod
    def for_readings(
        cls, features: Features, settings: ModelSettings, time: float | None = None
    ) -> Self:
        """From a model's first reading."""

        def rated(name: str) -> str:
            return name + RATE if is_counter(name, settings) else name

        given = {rated(name): value for name, value in fields_of(features).items()}
        parents = {name[:end] for name in given for end, at in enumerate(name) if at in ".{"}
        parents |= {name.removesuffix(RATE) for name in given if name.endswith(RATE)}
        declared = [rated(n) for n in settings.include if "*" not in n and n not in parents]
        fields = given | {name: None for name in declared if name not in given}
        causes = causes_among(fields, settings, time)
        kept = tuple(name for name, cause in causes.items() if cause is None)
        left_out = [(name, cause) for name, cause in causes.items() if cause]
        flags = {name: cause for name, cause in left_out if cause == QUALITY}
        if not kept:
            why = ", ".join(f"{name!r:.40} is {cause}" for name, cause in left_out[:5])
            raise InputError(f"no field is a feature: {why or 'there are none'}")
        places = () if isinstance(features, Mapping) else _places(len(features))
        is_list = places == kept
        schema = cls(
            kept if is_list else tuple(sorted(kept)),
            not is_list,
            dict(left_out[:_MOST_LEFT_OUT]) | flags,
            places or kept,
            tuple(name for name in kept if name not in declared and _is_blank(fields[name])),
            tuple(settings.missing),
            form=InputForm.of(settings),
            states=tuple(
                n for n in kept if is_truth(fields[n]) or roles.matches(n, settings.states)
            ),
        )
        _check_count(len(kept))
        schema._values(given, Skipped())
        return schema._windowed(settings.window) if settings.window else schema

    def _windowed(self, window: WindowSettings) -> Self:
        summaries = summary_names(window)
        _check_count(len(self.names) * len(summaries))
        fields = sorted(self.names)
        names = tuple(f"{name}:{summary}" for name in fields for summary in summaries)
        return replace(self, names=names, named=True, window=window)

    def matches(self, other: "Schema") -> bool:
        """Whether a row of one means the same under the other."""
        forms = {schema.form.values for schema in (self, other) if schema.form}
        return self.names == other.names and len(forms) < 2

    def applied_to(self, settings: ModelSettings) -> ModelSettings:
        """The settings that the model runs with. Those that would change its input give way.

        More sentinels, another join or another length of baseline leave its meaning as it was.
        """
        form = self.form or InputForm.of(settings)
        return settings.model_copy(
            update={
                "window": self.window,
                "missing": list(dict.fromkeys([*self.missing, *settings.missing])),
                "join": settings.join or form.join,
                "align": settings.align or form.align,
                "counters": list(self.counters),
                "baseline": form.baseline and (settings.baseline or form.baseline),
                "baseline_as": form.baseline_as,
                "tolerance": settings.tolerance if form.baseline else None,
            }
        )

    def recording(self, settings: ModelSettings) -> Self:
        """With all that shapes the model's input under these settings, to be stored."""
        applied = self.applied_to(settings)
        named = (name for name in self.fields.names if roles.matches(name, settings.states))
        states, form = tuple(dict.fromkeys([*self.states, *named])), InputForm.of(applied)
        return replace(self, missing=tuple(applied.missing), form=form, states=states)

    def with_fields(self, added: Sequence[str]) -> Self:
        """With new fields taken in, after the others: each as a feature, or as its summaries."""
        fields = [name for name in dict.fromkeys(added) if name not in self.fields.names]
        endings = [f":{name}" for name in summary_names(self.window)] if self.window else [""]
        names = (*self.names, *(name + ending for name in fields for ending in endings))
        _check_count(len(names))
        left_out = {name: why for name, why in self.left_out.items() if name not in fields}
        return replace(self, names=names, left_out=left_out)

    def without_fields(self, dropped: Sequence[str]) -> Self:
        """Readings that come as a list keep their length."""
        for name in sorted(set(dropped) - set(self.fields.names)):
            near = "".join(
                f"; did you mean {n!r}?" for n in get_close_matches(name, self.fields.names, 1)
            )
            raise InputError(f"the model has no feature {name!r}{near}")
        names = tuple(
            n for n in self.names if (split_name(n)[0] if self.window else n) not in dropped
        )
        if not names:
            raise InputError("a model needs at least one feature")
        left_out = self.left_out | dict.fromkeys(dropped, DROPPED)
        return replace(self, names=names, named=True, left_out=left_out) if dropped else self

    @cached_property
    def fields(self) -> "Schema":
        """What is taken from each reading: the features, or what their windows are made of."""
        if self.window is None:
            return self
        names = tuple(dict.fromkeys(split_name(name)[0] for name in self.names))
        return replace(self, names=names, window=None)

    @cached_property
    def counters(self) -> tuple[str, ...]:
        """The fields whose rates are features."""
        return tuple(name.removesuffix(RATE) for name in self.fields.names if name.endswith(RATE))

    @cached_property
    def flags(self) -> frozenset[str]:
        return frozenset(name for name, why in self.left_out.items() if why == QUALITY)

    def vector(self, features: Features) -> Floats:
        """NaN stands for a missing value. Nothing is infinite."""
        return self.cleaned(np.array(self._values(features)))

    def matrix(
        self, rows: Sequence[Features], skipped: Skipped | None = None
    ) -> tuple[Floats, dict[int, str]]:
        """The rows that can be used, and the cause for each that cannot.

        With `skipped` to count it in, a value that cannot be read is missing.
        """
        shape = len(rows), len(self.names)
        # If some row is not plain, they are taken one by one.
        with suppress(TypeError, ValueError, LookupError, OverflowError):
            matrix = self._picked(rows).reshape(shape) if self.named else np.array(rows, np.float64)
            if matrix.shape == shape and not self.flags:
                return self.cleaned(matrix), {}
        matrix, filled, causes = np.empty(shape), 0, {}
        for index, row in enumerate(rows):
            try:
                matrix[filled] = self._values(row, skipped)
                filled += 1
            except InputError as error:
                causes[index] = str(error)
        return self.cleaned(matrix[:filled]), causes

    def _picked(self, rows: Sequence[Any]) -> Floats:
        """Packing is quickest, but takes only numbers; NumPy also takes null and digits as text."""
        pick = itemgetter(*self.names)
        if len(self.names) == 1:
            return np.fromiter(map(pick, rows), np.float64)
        try:
            pack = struct.Struct(f"{len(self.names)}d").pack
            return np.frombuffer(bytearray().join(starmap(pack, map(pick, rows))))
        except struct.error:
            return np.fromiter(chain.from_iterable(map(pick, rows)), np.float64)

    def _values(self, features: Features, skipped: Skipped | None = None) -> list[float]:
        if not isinstance(features, Mapping):
            if not (order := self.order if self.named else self.names):
                raise InputError("features must be an object, since the model knows them by name")
            if len(listed(features)) != len(order):
                raise InputError(f"{len(features)} features, but the model has {len(order)}")
            features = dict(zip(order, features, strict=True))
        given = fields_of(features)
        if given.keys().isdisjoint(self.names):
            raise InputError(f"{ABSENT}, such as {self.names[0]!r}")
        if not given.keys() <= self._named:
            given = without_bad(given, self.flags, features=self._named)
        causes: dict[str, str] = {}
        values = [
            v if type(v := given.get(name, nan)) is float else self._number(name, v, causes)
            for name in self.names
        ]
        if causes:
            self._excuse(given, causes, skipped)
        return values

    @cached_property
    def _named(self) -> frozenset[str]:
        return frozenset(self.names)

    def _number(self, name: str, value: Any, causes: dict[str, str]) -> float:
        is_text = isinstance(value, str)
        if is_text and value.strip() in self.missing:
            return nan
        read = state_code(value) if is_text and name in self.states else number(value)
        if read is None or (isnan(read) and is_stand_in(value)):
            causes[name] = UNREADABLE if read is None else NO_VALUE
        return nan if read is None else read

    def _excuse(
        self, given: dict[str, Any], causes: dict[str, str], skipped: Skipped | None
    ) -> None:
        """An example must be whole. A reading needs one value that can be read."""
        faults = [n for n, kind in causes.items() if kind == UNREADABLE and n not in self.untyped]
        is_lost = len(faults) == len(self._named & given.keys()) and not (
            self.form and self.form.align
        )
        if faults and (skipped is None or is_lost):
            raise InputError(f"feature {faults[0]!r} is not a number: {given[faults[0]]!r:.40}")
        if skipped is not None:
            skipped.update((kind, name, str(given[name])[:40]) for name, kind in causes.items())

    def cleaned(self, values: Floats) -> Floats:
        values[np.isinf(values)] = nan
        if self.missing and self.window is None:
            values[np.isin(values, sentinels(self.missing))] = nan
        return values

    def features(self, vector: Floats) -> Features:
        """As a message would have them."""
        values = [None if isnan(value) else value for value in vector.tolist()]
        return dict(zip(self.names, values, strict=True)) if self.named else values


def sentinels(missing: Sequence[float | str]) -> list[float]:
    """The numbers that stand for no value, also if declared as text. "off" does not declare 0."""
    numerals = (each for each in missing if str(each).strip().lower() not in TRUE + FALSE)
    return [read for each in numerals if (read := number(each)) is not None]


def _places(count: int) -> tuple[str, ...]:
    return tuple(f"x{place}" for place in range(count))


def _is_blank(value: Any) -> bool:
    return value is None or (isinstance(value, str) and isnan(number(value) or 0))


def _check_count(features: int) -> None:
    if features > FEATURES:
        raise InputError(f"{features} features is past the limit of {FEATURES}")
