"""The papers' synthetic streams: 15 from 2025 and 8 from 2020.

>>> stream = generate("sea-abrupt", seed=0)
>>> len(stream), len(stream.classes), stream.drifts
(18000, 10, (3000,))
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from siameseduo.learning.method import Floats
from siameseduo_replay.datasets.stream import Stream

# Draws so many points of one class, in the unit square or cube.
Shape = Callable[[np.random.Generator, int], Floats]
Concept = Sequence[Shape]
SIDE = 15


def _band(low: float, high: float, side: float) -> Shape:
    def draw(rng: np.random.Generator, count: int) -> Floats:
        points: Floats = np.empty((0, 2))
        while len(points) < count:
            box = rng.uniform(max(low - side, 0), min(high, side), (4 * count, 2))
            total = box.sum(axis=1)
            points = np.vstack([points, box[(low <= total) & (total < high)]])
        return points[:count] / side

    return draw


def _disc(x: float, y: float, radius: float) -> Shape:
    def draw(rng: np.random.Generator, count: int) -> Floats:
        offsets = radius * np.sqrt(rng.random(count)) * np.exp(2j * np.pi * rng.random(count))
        return np.asarray(np.column_stack([x + offsets.real, y + offsets.imag]) / SIDE)

    return draw


def _blob(*centre: float) -> Shape:
    return lambda rng, count: rng.normal(centre, 1.5, (count, 3)).clip(0, SIDE) / SIDE


def _sea(cuts: Sequence[int], side: float = SIDE) -> Concept:
    return [_band(*edges, side) for edges in zip([0, *cuts], [*cuts, 2 * side], strict=True)]


# fmt: off
_DISCS_BEFORE = [(4, 4, 3), (4, 9, 2), (8, 12, 1), (12, 8.5, 1), (12, 12, 2),
                 (9, 4.5, 2), (4, 12, 1), (8, 8.5, 2), (12.5, 5.5, 1.5), (12, 3, 1)]
_DISCS_AFTER = [(4, 4, 1), (4, 9, 1), (9, 13, 1), (13, 9.5, 1), (12, 13, 2),
                (10, 3.5, 2), (4, 12, 2), (8, 8.5, 3), (13.5, 4.5, 1.5), (13, 2, 1)]
_BLOBS_BEFORE = [(x, y, z) for x, y in [(3, 3), (10, 3), (3, 13), (13, 13)] for z in (3, 8, 13)]
_BLOBS_AFTER = [(10, 3, 3), (3, 3, 8), (13, 13, 13), (3, 13, 3), (10, 3, 8), (3, 3, 13),
                (13, 13, 3), (3, 13, 8), (10, 3, 13), (3, 3, 3), (13, 13, 8), (3, 13, 13)]
# fmt: on
_CIRCLES = [_disc(*disc) for disc in _DISCS_BEFORE], [_disc(*disc) for disc in _DISCS_AFTER]
_FAMILIES: dict[str, tuple[Concept, Concept]] = {
    "sea": (_sea(range(2, 20, 2)), _sea(range(12, 30, 2))),
    "circles": _CIRCLES,
    "blobs": ([_blob(*at) for at in _BLOBS_BEFORE], [_blob(*at) for at in _BLOBS_AFTER]),
}


@dataclass(frozen=True)
class Recipe:
    concepts: tuple[Concept, Concept]  # they take turns at each drift
    drifts: tuple[int, ...]
    minority: float | None  # the share of each class but the first; None if balanced
    readings: int = 18_000
    starters_per_class: int = 10


STREAMS_2025 = {
    f"{family}-{variation}": Recipe(concepts, drifts, minority)
    for family, concepts in _FAMILIES.items()
    for variation, drifts, minority in [
        ("original", (), None),
        ("abrupt", (3000,), None),
        ("imbalanced", (), 0.001),
        ("abrupt-imbalanced", (3000,), 0.01),
        ("recurrent", (3000, 8000, 13_000), None),
    ]
}
STREAMS_2020 = {
    f"{family}-{variation}": Recipe(concepts, drifts, minority, 5000, 5)
    for family, concepts, rare in [
        ("sea4", (_sea([3, 5, 7], 10), _sea([2, 6, 8], 10)), 0.01),
        ("circles10", _CIRCLES, 0.005),
    ]
    for variation, drifts, minority in [
        ("stationary", (), None),
        ("drift", (2500,), None),
        ("imbalance", (), rare),
        ("both", (2500,), rare),
    ]
}
RECIPES = STREAMS_2025 | STREAMS_2020


def generate(name: str, seed: int = 0, starters_per_class: int | None = None) -> Stream:
    recipe = RECIPES[name]
    rng, starters_rng = np.random.default_rng(seed).spawn(2)
    count = len(recipe.concepts[0])
    shares = np.full(count, recipe.minority or 1 / count)
    shares[0] = 1 - shares[1:].sum()
    classes = rng.choice(count, recipe.readings, p=shares)
    turns = np.searchsorted(recipe.drifts, np.arange(recipe.readings), side="right") % 2
    width = recipe.concepts[0][0](rng, 1).shape[1]
    features = np.empty((recipe.readings, width))
    for turn, concept in enumerate(recipe.concepts):
        for index, shape in enumerate(concept):
            rows = (turns == turn) & (classes == index)
            features[rows] = shape(rng, int(rows.sum()))
    each = recipe.starters_per_class if starters_per_class is None else starters_per_class
    starters = [
        (point, str(index))
        for index, shape in enumerate(recipe.concepts[0])
        for point in shape(starters_rng, each)
    ]
    names = [f"x{index + 1}" for index in range(width)]
    return Stream(name, names, features, list(map(str, classes)), starters, recipe.drifts)
