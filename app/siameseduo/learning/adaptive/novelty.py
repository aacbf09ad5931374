"""How far a reading lies from every labelled example, and what its missing values might be.

Distances are in units of the labelled examples' own spread. So neither rescaling nor unlabelled
readings can make slow wear look familiar: only a label can.
"""

import numpy as np

from siameseduo.learning.adaptive.distances import quantile, squared_distances
from siameseduo.learning.adaptive.memory import YOUNG
from siameseduo.learning.adaptive.scaling import unbent
from siameseduo.learning.method import Floats, Integers, Mask, State

_MARGIN = 2.1  # spreads beyond the usual gap between examples
_CHECKED = 64


def fit_novelty(points: Floats, labels: Integers, confirmed: Mask, knees: Floats) -> State:
    """`points` are scaled and oldest first."""
    members = (labels == np.unique(labels)[:, None]).astype(np.float32)
    means = members @ points / members.sum(axis=1, keepdims=True)
    within = np.square(points - members.T @ means).mean(axis=0)
    variances = within + 0.05 * points.var(axis=0) + 1 / len(points) ** 2
    spread = np.sqrt(variances + 0.2 * variances.mean()).astype(np.float32)
    references = unbent(knees, points, spread)
    usual = np.sqrt(2 * points.shape[1])
    if len(points) > 4:
        newest = references[-_CHECKED:]
        squares = squared_distances(newest, references)
        np.fill_diagonal(squares[:, -len(newest) :], np.inf)
        # A class's first examples lie far from all others, and would hide the next new class.
        gaps, settled = squares.min(axis=1), (np.bincount(labels)[labels] >= YOUNG)[-_CHECKED:]
        usual = np.sqrt(quantile(gaps[settled] if settled.sum() > 4 else gaps, 0.9))
    return {
        "spread": spread,
        "knees": knees,
        "points": np.concatenate([points[confirmed], points[~confirmed]]),
        "confirmed": int(confirmed.sum()),
        "radius": float(1.25 * usual + _MARGIN),
    }


class NoveltyScorer:
    """Measures how far readings lie from the labelled examples, and fills in missing values."""

    def __init__(self, weights: State) -> None:
        self._spread, self._radius = weights["spread"], weights["radius"]
        self._points, self._confirmed = weights["points"], weights["confirmed"]
        self._knees = weights["knees"]
        self._references = unbent(self._knees, self._points, self._spread)
        # Times a point with a 1 added, it gives squared distances less the point's own square.
        lengths = np.einsum("ij,ij->i", self._references, self._references)
        self._factors = np.column_stack([-2 * self._references, lengths])

    def complete(self, points: Floats) -> Floats:
        """Fill each gap, in place, from the example nearest in the features that are there."""
        missing = np.isnan(points)
        if missing.any():
            rows = np.flatnonzero(missing.any(axis=1))
            present = (~missing[rows]).astype(np.float32)
            known = unbent(self._knees, np.nan_to_num(points[rows]), self._spread)
            squares = present @ np.square(self._references).T - 2 * known @ self._references.T
            nearest = self._points[squares.argmin(axis=1)]
            points[rows] = np.where(missing[rows], nearest, points[rows])
        return points

    def placed(self, points: Floats) -> Floats:
        """In units of the radius: two readings more than 1 apart are unlike."""
        return unbent(self._knees, points, self._spread * self._radius)

    def distances(self, points: Floats) -> Floats:
        """Two rows: to any example, above 1 for a novel reading; and to a confirmed example."""
        placed = unbent(self._knees, points, self._spread)
        squares = self._factors @ np.vstack([placed.T, np.ones(len(placed), np.float32)])
        confirmed = squares[: self._confirmed].min(axis=0)
        others = squares[self._confirmed :].min(axis=0, initial=np.inf)
        nearest = np.array([np.minimum(confirmed, others), confirmed])
        nearest += np.einsum("ij,ij->i", placed, placed)
        return np.asarray(np.sqrt(np.maximum(nearest, 0)) / self._radius)
