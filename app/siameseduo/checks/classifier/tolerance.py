"""Limits for each feature, from how far it strays from its baseline in examples labelled normal.

A reading past a limit is novel. So a fault that nobody has yet labelled can open an event, even
if it moves only one feature, and by less than other features wander.
"""

import warnings

import numpy as np
from msgspec import Struct

from siameseduo.checks.classifier.baselines import Baseline, StoredBaselines
from siameseduo.learning.method import Floats, Mask
from siameseduo.signals.schema import Schema

_FEWEST_EXAMPLES, _MOST_EXAMPLES, _MOST_VALUES = 10, 1000, 100_000
_TAIL = 0.05
# The wander is judged by the third of the examples nearest their baselines, since many of the rest
# may show another state. A third of a normal distribution lies within this many deviations.
_THIRD = 0.4307
_ROUNDING = 1e-9


class Wander(Struct):
    """As shares of a baseline: each feature's usual change, and its range without the tails."""

    usual: Floats
    low: Floats
    high: Floats


class StoredNormal(Struct):
    places: list[tuple[str, str, float]]  # id, source and time
    features: Floats


class NormalExamples:
    """The learning half's: the latest examples of the normal classes."""

    def __init__(self) -> None:
        self._held: dict[str, tuple[str, float, Floats]] = {}

    def add(self, id: str, source: str, time: float, features: Floats) -> None:
        self._held[id] = source, time, features
        room = max(_FEWEST_EXAMPLES, _MOST_VALUES // len(features))
        if len(self._held) > min(room, _MOST_EXAMPLES):
            del self._held[next(iter(self._held))]

    def remove(self, id: str) -> None:
        self._held.pop(id, None)

    def wander(self, baselines: StoredBaselines, schema: Schema) -> Wander | None:
        as_share = schema.form and schema.form.baseline_as == "share"
        sizes: dict[int, Floats] = {}
        shares = []
        for source, time, features in self._held.values():
            if stored := baselines.at(source, time):
                if id(stored) not in sizes:
                    sizes[id(stored)] = Baseline.read(stored, schema).size
                shares.append(features if as_share else features / sizes[id(stored)])
        if not shares:
            return None
        with warnings.catch_warnings(action="ignore"):  # of a feature that was always missing
            low, high = np.nanquantile(shares, [_TAIL, 1 - _TAIL], axis=0)
            usual = np.nanquantile(np.abs(shares), 1 / 3, axis=0) / _THIRD
        if len(shares) < _FEWEST_EXAMPLES:
            # Readings that never change give one example. Of other features it is too soon to say.
            usual[(np.array(shares) != 0).any(axis=0)] = np.inf
        return Wander(usual, low, high)

    def state(self) -> StoredNormal:
        places = [(id, source, time) for id, (source, time, _) in self._held.items()]
        return StoredNormal(places, np.array([held[2] for held in self._held.values()]))

    def restore(self, state: StoredNormal) -> None:
        held = zip(state.places, state.features, strict=True)
        self._held = {id: (source, time, features) for (id, source, time), features in held}


def past_limits(wander: Wander, baselines: Baseline, rows: Floats, tolerance: float) -> Mask:
    """The band is `tolerance` times the fleet's wander and the source's own noise together.

    It widens to take in any state that many normal examples show, such as standing idle.
    """
    with np.errstate(all="ignore"):
        shares = baselines.relative(rows, as_share=True)
        noise = baselines.spread / baselines.size
        band = tolerance * np.hypot(wander.usual, noise) + _ROUNDING
        low = np.minimum(-band, wander.low - band / 3)
        high = np.maximum(band, wander.high + band / 3)
        return np.asarray(((shares < low) | (shares > high)).any(axis=1))
