"""Which examples to believe. Drift alarms cut time into eras, and delete nothing.

An earlier era is in force while it helps to predict the newest labels. So a false alarm is undone,
and a returning concept recalled, within a few labels.
"""

import numpy as np

from siameseduo.learning.adaptive.distances import quantile, squared_distances
from siameseduo.learning.method import Floats, Integers, Mask

_NEWEST = 48  # the newest examples; the cost is this times the memory
_BENEFIT = 1.2  # of the doubt, in nats
# Classes count about alike, or a common one's tail would oust a rare neighbour. So each has at most
# this many labels' worth of say, and each group this many examples' worth of pull.
_SAY, _PULL = 4, 20
_REACH = 4.0  # usual squared gaps, beyond which an example says less than ignorance does
WRONG = 0.05  # the share of labels taken to be wrong
_HALF_LIVES = np.array([200, 40, 12, 4], np.float32)  # of freshness, in examples
_TRIALS = 48


class ExampleWeights:
    """Weighs examples by predicting each of the newest from the others, by how near they are."""

    def __init__(self, points: Floats, labels: Integers, groups: Integers) -> None:
        """`points` are oldest first; a group is one class in one era."""
        self._labels, self._groups = labels, groups
        self._classes = len(np.unique(labels))
        self.rows = np.arange(max(len(points) - _NEWEST, 0), len(points))
        squares = squared_distances(points[self.rows], points)
        squares[np.arange(len(self.rows)), self.rows] = np.inf
        gaps = np.where(groups[self.rows, None] == groups, squares, np.inf).min(axis=1)
        gaps = gaps[np.isfinite(gaps)]
        usual = 0.5 + (quantile(gaps, 0.5) if len(gaps) else 1)
        self._nearness = np.square(np.square((1 + _REACH) / (1 + squares / usual)))
        self._agree = labels[self.rows, None] == labels
        self._squares = squares

    def competence(self, eras: Integers) -> float:
        """How often the nearest example of an era has the right class: 0 is chance, 1 always."""
        squares = np.where(eras[self.rows, None] == eras, self._squares, np.inf)
        possible = (np.isfinite(squares) & self._agree).any(axis=1)
        right = self._agree[np.arange(len(squares)), squares.argmin(axis=1)][possible]
        chance = 1 / max(self._classes, 2)
        return float(((right.sum() + 4) / (len(right) + 4) - chance) / (1 - chance))

    def in_force(self, eras: Integers, fresh: Mask, recall: bool) -> tuple[Mask, Mask]:
        """The examples to use, and those of them that the newest labels vouch for."""
        tested = fresh[self.rows]
        members = (self._groups[:, None] == np.arange(self._groups.max() + 1)).astype(np.float32)
        first = members.argmax(axis=0)
        era, label, current = eras[first], self._labels[first], fresh[first]
        mass = self._nearness[tested] @ members
        support = mass * self._agree[tested][:, first]

        def fit(chosen: Floats) -> Floats:
            """Each tested label's log likelihood, for each column's choice of groups."""
            share = (support @ chosen + 1 / self._classes) / (mass @ chosen + 1)
            return np.asarray(np.log(share + WRONG / self._classes))

        past = np.unique(era[~current])
        trials = np.column_stack([current, current[:, None] | (era[:, None] == past)])
        fits = fit(trials.astype(np.float32)).sum(axis=0)
        helps = past[fits[1:] > fits[0]] if recall else past[:0]
        vouched = current | np.isin(era, helps)
        # Then class by class. One that has not been seen since stays unless it is contradicted.
        sizes = np.minimum(_PULL / members.sum(axis=0), 1)[:, None]
        flipped = fit((vouched[:, None] ^ np.eye(len(era), dtype=bool)) * sizes)
        labels = self._labels[self.rows[tested]]
        say = np.minimum(_SAY / np.bincount(labels)[labels], 1)
        gain = say @ (flipped - fit(vouched[:, None] * sizes))
        gain *= np.where(vouched, -1, 1)
        vouched = current | (recall & (gain > np.where(vouched, -_BENEFIT, _BENEFIT)))
        kept = vouched | (~np.isin(label, label[vouched]) & (gain > -_BENEFIT))
        return kept[self._groups], vouched[self._groups]


def freshness_of(points: Floats, labels: Integers) -> Floats:
    """Weigh each example by its age, so that the model follows gradual drift.

    Examples fade at the rate at which earlier ones best foretell the latest. Age is counted in
    newer examples of the same class, so a rare class never fades. The examples must be sorted by
    class, then oldest first.
    """
    ends = np.searchsorted(labels, labels, side="right")
    newer = (ends - 1 - np.arange(len(labels))).astype(np.float32)
    weights = 0.5 ** np.minimum(newer / _HALF_LIVES[:, None], 40)
    trials = np.argsort(newer, kind="stable")[:_TRIALS]
    earlier = (labels[trials, None] == labels) & (newer > newer[trials, None])
    tried = earlier.any(axis=1)
    shares = earlier[tried] * weights[:, None, :]
    foretold = shares @ points / shares.sum(axis=2, keepdims=True)
    errors = np.linalg.norm(foretold - points[trials[tried]], axis=2).sum(axis=1)
    return np.asarray(weights[np.argmax(errors <= 1.02 * errors.min())])
