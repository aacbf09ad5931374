"""From the memory and recent readings to the committee's weights."""

import numpy as np

from siameseduo.learning.adaptive.guesses import with_guesses
from siameseduo.learning.adaptive.lesson import Lesson, View
from siameseduo.learning.adaptive.members import gaussians
from siameseduo.learning.adaptive.members.forest import fit_forest
from siameseduo.learning.adaptive.members.neighbours import fit_neighbours, fit_matches
from siameseduo.learning.adaptive.members.siamese import Duo
from siameseduo.learning.adaptive.memory import Memory
from siameseduo.learning.adaptive.metric import first_basis, fit_metric, refined_basis, view_of
from siameseduo.learning.adaptive.novelty import Novelty, fit_novelty
from siameseduo.learning.adaptive.options import AdaptiveOptions
from siameseduo.learning.adaptive.relevance import Jury
from siameseduo.learning.adaptive.scaling import fit_scaling, scaled
from siameseduo.learning.engines import Engine
from siameseduo.learning.method import Floats, Integers, Mask, State


_SCALED = 32

class Fitter:
    def __init__(self, width: int, options: AdaptiveOptions, engine: Engine, seed: int) -> None:
        self._options = options
        self._seed, self._fits = seed, 0
        rng = np.random.default_rng([seed, 0, 0])
        self._basis = first_basis(width, rng)
        self.duo = Duo(width, engine, rng)

    def fit(
        self, memory: Memory, eras: Integers, readings: Floats, current: Mask, new: int
    ) -> State:
        """`eras` are where each began; `current` marks the readings of the last one.

        Also settles which of the memory's examples are trusted and in force.
        """
        self._fits += 1
        options, rng = self._options, np.random.default_rng([self._seed, 0, self._fits])
        scaling = fit_scaling(np.concatenate([memory.features[memory.latest(_SCALED)], readings[::max(len(readings)//_SCALED,1)]]))
        points = _completed(scaled(scaling, memory.features), memory.labels)

        era = np.searchsorted(eras, memory.positions, side="right")
        era[memory.pinned] = len(eras)
        groups = np.unique(era * (memory.labels.max() + 1) + memory.labels, return_inverse=True)[1]
        recent = scaled(scaling, readings[current & options.uses("unlabelled")])
        everything = np.concatenate([points, np.nan_to_num(recent)])
        self._basis = refined_basis(self._basis, everything, min(new, 4))
        metric = fit_metric(self._basis, points, groups, memory.trust)
        view = view_of(metric, points)
        self._judge(memory, view, groups, era, era == len(eras))

        novelty = fit_novelty(points, memory.labels, memory.confirmed)
        judge = Novelty(novelty)
        unlabelled = recent[judge.distances(judge.complete(recent))[1] <= 1]
        rows = np.flatnonzero(memory.active)
        rows = rows[np.argsort(memory.labels[rows], kind="stable")]
        classes, labels = np.unique(memory.labels[rows], return_inverse=True)
        lesson = Lesson(view[rows], labels, memory.trust[rows], memory.typical[rows], view_of(metric, unlabelled))
        lesson = with_guesses(lesson)
        checked = options.uses("augmentation_checks")
        fitters = {
            "siamese": lambda: self.duo.fit(lesson, new, checked, rng),
            "independent": lambda: gaussians.fit_independent(lesson),
            "correlated": lambda: gaussians.fit_correlated(lesson),
            "clusters": lambda: gaussians.fit_clusters(lesson),
            "neighbours": lambda: fit_neighbours(lesson),
            "matches": lambda: fit_matches(lesson),
            "forest": lambda: fit_forest(lesson, rng),
        }
        return {
            "classes": classes,
            "scaling": scaling,
            "novelty": novelty,
            "metric": metric,
            "members": {name: fitters[name]() for name in options.members},
        }

    def _judge(
        self, memory: Memory, view: View, groups: Integers, era: Integers, fresh: Mask
    ) -> None:
        jury = Jury(view.telling, memory.labels, groups)
        competent = jury.competent(era)
        if fresh.all() or not fresh.any() or not competent:
            memory.active = memory.confirmed = np.ones(len(memory), bool)
        else:
            memory.active, memory.confirmed = jury.in_force(
                era, fresh, self._options.uses("recall")
            )
        if not competent:
            memory.trust = np.ones(len(memory), np.float32)
        elif self._options.uses("doubt"):
            trust, judged = memory.trust.copy(), fresh[jury.rows]
            trust[jury.rows[judged]] = jury.trust(memory.trust * memory.confirmed)[judged]
            # The neighbours and the committee must both doubt a label.
            trust = np.maximum(trust, np.minimum(10 * memory.chances, 1))
            memory.trust = np.where(memory.pinned, np.float32(1), trust)

    def state(self) -> State:
        return {"fits": self._fits, "basis": self._basis, "duo": self.duo.state()}

    def restore(self, state: State) -> None:
        self._fits, self._basis = state["fits"], state["basis"]
        self.duo.restore(state["duo"])


def _completed(points: Floats, labels: Integers) -> Floats:
    """An example's missing value is taken to be its class's mean."""
    missing = np.isnan(points)
    if not missing.any():
        return points
    members = (labels == np.unique(labels)[:, None]).astype(np.float32)
    means = members @ np.nan_to_num(points) / np.maximum(members @ ~missing, 1)
    return np.where(missing, members.T @ means, points).astype(np.float32)
