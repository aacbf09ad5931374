"""How much each vote counts, fitted to labels that the voters had not seen."""

from collections.abc import Collection

import numpy as np

from siameseduo.learning.adaptive.example_weights import WRONG
from siameseduo.learning.adaptive.last_label import VOTES
from siameseduo.learning.method import Floats, Integers, State
from siameseduo.learning.networks.network import softmax

_RIVALS = 4  # the wrong classes kept for each trial, so that its size is fixed
_TRIALS = 256
_HALF_LIFE = 100  # trials
_LEEWAY = 0.35  # the prior's deviation for a member's weight
IDLE = 0.03  # a smaller weight is made 0, so that scorers can skip the voter
_STRENGTH = 2.0  # the members' weights add up to this, until trials say otherwise


class Stacker:
    """Learns how much each voter counts, from the votes cast before each label came.

    The pool is log-linear: a class's score is the weighted sum of its votes.
    """

    def __init__(self, members: int) -> None:
        self._members, voters = members, members + VOTES
        self._ids: list[str] = []
        self._gaps: Floats = np.empty((0, _RIVALS, voters), np.float32)  # rival less truth
        self._facts: Floats = np.empty((0, 3))  # the class, the number of rivals, the worth

    def record(
        self, id_: str, votes: Floats, classes: Integers, label: int, worth: float = 1
    ) -> None:
        """`votes` has a row for each voter and a column for each of `classes`."""
        if label not in classes or len(votes) != self._gaps.shape[2]:
            return
        truth = int(np.searchsorted(classes, label))
        gaps = np.delete(votes - votes[:, truth, None], truth, axis=1).T
        rivals = gaps[np.argsort(-gaps.sum(axis=1))[:_RIVALS]]
        padded = np.zeros((1, *self._gaps.shape[1:]), np.float32)
        padded[0, : len(rivals)] = rivals
        self._ids = [*self._ids, id_][-_TRIALS:]
        self._gaps = np.concatenate([self._gaps, padded])[-_TRIALS:]
        self._facts = np.concatenate([self._facts, [[label, len(rivals), worth]]])[-_TRIALS:]

    def forget(self, ids: Collection[str]) -> None:
        keep = [row for row, id_ in enumerate(self._ids) if id_ not in ids]
        if len(keep) < len(self._ids):
            self._ids = [self._ids[row] for row in keep]
            self._gaps, self._facts = self._gaps[keep], self._facts[keep]

    def usual(self, lasting: float) -> Floats:
        """`lasting` is how far states seem to last, from 0 to 1."""
        return np.array(
            [_STRENGTH / self._members] * self._members + [1.3 * lasting] * VOTES, np.float32
        )

    def at_full_strength(self, weights: Floats) -> Floats:
        """The same proportions, with the members' weights adding up to at least 1."""
        members = weights[: self._members] + 0.02
        return np.concatenate([members * max(1 / members.sum(), 1), weights[self._members :]])

    def fit(self, lasting: float) -> Floats:
        """The most probable weights, none negative, under a normal prior."""
        usual = self.usual(lasting)
        if not self._ids:
            return usual
        leeway = np.array([_LEEWAY] * self._members + [0.01 + 1.5 * lasting] * VOTES)
        labels, rivals, worth = self._facts.T
        worth = worth * 0.5 ** (np.arange(len(worth))[::-1] / _HALF_LIFE)
        # Every class matters alike, or repeating a common label would look like skill.
        totals = np.bincount(labels.astype(int), worth)[labels.astype(int)]
        balanced = worth / (totals + 3)
        worth = balanced * worth.sum() / balanced.sum()
        real, weights = np.arange(_RIVALS) < rivals[:, None], usual.astype(np.float64)
        flat = self._gaps.reshape(-1, len(usual)).astype(np.float64)
        for _ in range(4):
            odds = np.exp((flat @ weights).clip(-30, 30)).reshape(real.shape) * real
            right = 1 / (1 + odds.sum(axis=1))
            believed = worth * right / (right + WRONG / (rivals + 1))
            chances = odds * right[:, None]
            means = np.einsum("tr,trv->tv", chances, self._gaps)
            slope = believed @ means + (weights - usual) / leeway**2
            curve = (flat.T * (chances * believed[:, None]).ravel()) @ flat
            curve += np.diag(leeway**-2) - (means.T * believed) @ means
            free = (weights > 0) | (slope < 0)
            step = np.linalg.solve(curve[free][:, free], slope[free])
            weights[free] -= step / max(1, np.abs(step / leeway[free]).max(initial=0) / 2)
            weights = np.maximum(weights, 0)
        return np.where(weights < IDLE, 0, weights).astype(np.float32)

    def state(self) -> State:
        return {"ids": self._ids, "gaps": self._gaps, "facts": self._facts}

    def restore(self, state: State) -> None:
        if state["ids"]:
            self._ids, self._gaps, self._facts = list(state["ids"]), state["gaps"], state["facts"]


def pooled(weights: Floats, votes: Floats) -> Floats:
    """Probabilities from votes shaped (voter, reading, class)."""
    return softmax(np.einsum("v,vnc->nc", weights, votes), np.float32)
