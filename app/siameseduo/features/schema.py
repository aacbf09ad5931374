"""A model's features: fixed by its first reading or label."""

import struct
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain, starmap
from math import isnan, nan
from operator import itemgetter
from typing import Any, Self

import numpy as np

from siameseduo.errors import InputError
from siameseduo.features.fields import fields_of, listed, why_left_out
from siameseduo.features.summaries import split_name, summary_names
from siameseduo.learning.method import Floats
from siameseduo.limits import FEATURES
from siameseduo.messages.readings import Features
from siameseduo.messages.values import FALSE, TRUE, number
from siameseduo.settings.model import ModelSettings, WindowSettings

_MOST_LEFT_OUT = 200
ABSENT = "none of the model's features is there"


@dataclass(frozen=True)
class InputForm:
    """The settings, beside the window and the sentinels, that shape what a model is shown."""

    baseline: int | None
    baseline_as: str
    join: float | None

    @classmethod
    def of(cls, settings: ModelSettings) -> Self:
        return cls(settings.baseline, settings.baseline_as, settings.join)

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

    @classmethod
    def infer(cls, features: Features, settings: ModelSettings) -> Self:
        """From an example, whose features are a window's if the model has windows."""
        if settings.window is None:
            return cls.for_readings(features, settings)
        given = fields_of(features)
        fields = tuple(dict.fromkeys(split_name(name)[0] for name in given))
        places = _places(len(fields))
        order = places if set(fields) == set(places) else ()
        missing, form = tuple(settings.missing), InputForm.of(settings)
        schema = cls(fields, True, order=order, missing=missing, form=form)
        schema = schema._windowed(settings.window)
        if not given or given.keys() != set(schema.names):
            raise InputError(
                "the model uses windows, so an example needs a window's features, such as "
                f"'FIELD:{summary_names(settings.window)[0]}'; `teach` makes them from a file"
            )
        schema.vector(features)
        return schema

    @classmethod
    def for_readings(cls, features: Features, settings: ModelSettings) -> Self:
        """From a model's first reading."""
        given = fields_of(features)
        parents = {name[:end] for name in given for end, at in enumerate(name) if at == "."}
        declared = [name for name in settings.include if "*" not in name and name not in parents]
        fields = given | {name: None for name in declared if name not in given}
        causes = {name: why_left_out(name, value, settings) for name, value in fields.items()}
        kept = tuple(name for name, cause in causes.items() if cause is None)
        left_out = [(name, cause) for name, cause in causes.items() if cause]
        if not kept:
            why = ", ".join(f"{name!r:.40} is {cause}" for name, cause in left_out[:5])
            raise InputError(f"no field is a feature: {why or 'there are none'}")
        places = () if isinstance(features, Mapping) else _places(len(features))
        is_list = places == kept
        schema = cls(
            kept if is_list else tuple(sorted(kept)),
            not is_list,
            dict(left_out[:_MOST_LEFT_OUT]),
            places or kept,
            tuple(name for name in kept if name not in declared and _is_blank(fields[name])),
            tuple(settings.missing),
            form=InputForm.of(settings),
        )
        _check_count(len(kept))
        schema.vector(features)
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
                "baseline": form.baseline and (settings.baseline or form.baseline),
                "baseline_as": form.baseline_as,
                "tolerance": settings.tolerance if form.baseline else None,
            }
        )

    def recording(self, settings: ModelSettings) -> Self:
        """With all that shapes the model's input under these settings, to be stored."""
        applied = self.applied_to(settings)
        return replace(self, missing=tuple(applied.missing), form=InputForm.of(applied))

    def with_fields(self, added: Sequence[str]) -> Self:
        """With new fields taken in, after the others: each as a feature, or as its summaries."""
        fields = [name for name in dict.fromkeys(added) if name not in self.fields.names]
        endings = [f":{name}" for name in summary_names(self.window)] if self.window else [""]
        names = (*self.names, *(name + ending for name in fields for ending in endings))
        _check_count(len(names))
        left_out = {name: why for name, why in self.left_out.items() if name not in fields}
        return replace(self, names=names, left_out=left_out)

    @cached_property
    def fields(self) -> "Schema":
        """What is taken from each reading: the features, or what their windows are made of."""
        if self.window is None:
            return self
        names = tuple(dict.fromkeys(split_name(name)[0] for name in self.names))
        return replace(self, names=names, window=None)

    def vector(self, features: Features) -> Floats:
        """NaN stands for a missing value. Nothing is infinite."""
        return self._cleaned(np.array(self._values(features)))

    def matrix(self, rows: Sequence[Features]) -> tuple[Floats, dict[int, str]]:
        """The rows that can be used, and the cause for each that cannot."""
        shape = len(rows), len(self.names)
        try:
            matrix = self._picked(rows).reshape(shape) if self.named else np.array(rows, np.float64)
            if matrix.shape == shape:
                return self._cleaned(matrix), {}
        except (TypeError, ValueError, LookupError, OverflowError):
            pass  # some row is not plain: take them one by one
        matrix, filled, causes = np.empty(shape), 0, {}
        for index, row in enumerate(rows):
            try:
                matrix[filled] = self._values(row)
                filled += 1
            except InputError as error:
                causes[index] = str(error)
        return self._cleaned(matrix[:filled]), causes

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

    def _values(self, features: Features) -> list[float]:
        if not isinstance(features, Mapping):
            if not (order := self.order if self.named else self.names):
                raise InputError("features must be an object, since the model knows them by name")
            if len(listed(features)) != len(order):
                raise InputError(f"{len(features)} features, but the model has {len(order)}")
            features = dict(zip(order, features, strict=True))
        given = fields_of(features)
        if given.keys().isdisjoint(self.names):
            raise InputError(f"{ABSENT}, such as {self.names[0]!r}")
        return [
            value if type(value := given.get(name, nan)) is float else self._number(name, value)
            for name in self.names
        ]

    def _number(self, name: str, value: Any) -> float:
        if isinstance(value, str) and value.strip() in self.missing:
            return nan
        if (read := number(value)) is not None:
            return read
        if name in self.untyped:
            return nan
        raise InputError(f"feature {name!r} is not a number: {value!r:.40}")

    def _cleaned(self, values: Floats) -> Floats:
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
