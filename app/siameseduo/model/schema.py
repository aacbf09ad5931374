"""A model's features: fixed by its first reading or label."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from operator import itemgetter
from typing import Any, Self

import numpy as np

from siameseduo.errors import InputError
from siameseduo.learning.method import Floats, State
from siameseduo.messages.limits import FEATURES
from siameseduo.messages.readings import Features
from siameseduo.model.settings import ModelSettings


@dataclass(frozen=True)
class Schema:
    names: tuple[str, ...]
    named: bool  # False if features come as a list

    @classmethod
    def infer(cls, features: Features, settings: ModelSettings) -> Self:
        if isinstance(features, Mapping):
            numeric = (name for name, v in features.items() if v is None or isinstance(v, Real))
            schema = cls(tuple(sorted(numeric)), True)
        elif isinstance(features, list | tuple | np.ndarray):
            schema = cls(tuple(f"x{index}" for index in range(len(features))), False)
        else:
            raise InputError("features must be an object or a list")
        if not 0 < len(schema.names) <= FEATURES:
            raise InputError(f"{len(schema.names)} numeric features: give 1 to {FEATURES}")
        schema.vector(features)
        return schema

    def vector(self, features: Features) -> Floats:
        """NaN stands for a missing value. Nothing is infinite."""
        if isinstance(features, Mapping):
            if not any(name in features for name in self.names):
                raise InputError(
                    f"none of the model's features is there, such as {self.names[0]!r}"
                )
            features = [features.get(name) for name in self.names]
        elif not isinstance(features, list | tuple | np.ndarray):
            raise InputError("features must be an object or a list")
        elif len(features) != len(self.names):
            raise InputError(f"{len(features)} features, but the model has {len(self.names)}")
        vector = np.empty(len(self.names))
        for index, value in enumerate(features):
            try:
                vector[index] = np.nan if value is None else float(value)
            except (TypeError, ValueError, OverflowError):
                name = self.names[index]
                raise InputError(f"feature {name!r} is not a number: {value!r:.40}") from None
        return np.where(np.isinf(vector), np.nan, vector)

    def matrix(self, rows: Sequence[Features]) -> tuple[Floats, dict[int, str]]:
        """The rows that can be used, and the cause for each that cannot."""
        try:
            values: Any = list(map(itemgetter(*self.names), rows)) if self.named else rows
            matrix = np.array(values, np.float64)
            if self.named and len(self.names) == 1:
                matrix = matrix[:, None]
            if matrix.shape == (len(rows), len(self.names)):
                matrix[np.isinf(matrix)] = np.nan
                return matrix, {}
        except (TypeError, ValueError, LookupError, OverflowError):
            pass  # some row is not plain: take them one by one
        vectors, causes = [], {}
        for index, row in enumerate(rows):
            try:
                vectors.append(self.vector(row))
            except InputError as error:
                causes[index] = str(error)
        return np.array(vectors).reshape(-1, len(self.names)), causes

    def features(self, vector: Floats) -> Features:
        """As a message would have them."""
        values = [None if value != value else value for value in vector.tolist()]
        return dict(zip(self.names, values, strict=True)) if self.named else values

    def state(self) -> State:
        return {"names": self.names, "named": self.named}

    @classmethod
    def restore(cls, state: State) -> Self:
        return cls(tuple(state["names"]), state["named"])
