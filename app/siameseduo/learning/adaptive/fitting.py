"""From the memory and recent readings to the committee's weights."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from siameseduo.learning.adaptive.convolutions import encoded, series_in
from siameseduo.learning.adaptive.departures import widened
from siameseduo.learning.adaptive.example_weights import ExampleWeights, freshness_of
from siameseduo.learning.adaptive.members import gaussians
from siameseduo.learning.adaptive.members.neighbours import fit_matches, fit_neighbours
from siameseduo.learning.adaptive.members.siamese import SiameseMember
from siameseduo.learning.adaptive.memory import ExampleMemory
from siameseduo.learning.adaptive.metric import first_basis, fit_metric, refined_basis, view_of
from siameseduo.learning.adaptive.novelty import NoveltyScorer, fit_novelty
from siameseduo.learning.adaptive.options import AdaptiveOptions
from siameseduo.learning.adaptive.predictor import Predictor
from siameseduo.learning.adaptive.pseudo_labels import sure_classes, with_pseudo_labels
from siameseduo.learning.adaptive.scaling import fit_scaling, in_scales, scaled, with_room_for
from siameseduo.learning.adaptive.stream_statistics import LASTING
from siameseduo.learning.adaptive.training_set import FeatureViews, Readings, TrainingSet
from siameseduo.learning.method import Floats, Integers, Mask, Series, State
from siameseduo.learning.networks.engines import Engine

_COMPETENT = 0.35
_AVERAGED = 12  # fits, over which competence is
_SCALED = 32  # examples of each class, and readings, from which the scale is taken


class CommitteeFitter:
    """Fits the committee afresh from the labelled examples and a sample of recent readings.

    A fit scales the features, learns the metric, settles which examples are in force, adds
    pseudo-labels, and then fits each member. Only the siamese networks and the metric's basis carry
    over from one fit to the next.
    """

    def __init__(
        self, width: int, series: Series | None, options: AdaptiveOptions, engine: Engine, seed: int
    ) -> None:
        self._options, self._series = options, series
        width = encoded(series, np.empty((0, width))).shape[1]
        self._seed, self._fits = seed, 0
        self.competence = 0.0  # how well nearness tells a class: 0 is chance, 1 always
        rng = np.random.default_rng([seed, 0, 0])
        self._basis = first_basis(width, rng)
        self.siamese = SiameseMember(width, engine, rng)

    def fit(
        self,
        memory: ExampleMemory,
        sample: Readings,
        eras: Sequence[int],
        new: int,
        lasting: float,
        stale: bool,
        teacher: Predictor | None,
    ) -> State:
        """Also settles which of the memory's examples are in force.

        `stale` says that even the newest label is about a reading long past.
        `teacher` names the classes of unlabelled readings.
        """
        self._fits += 1
        held, recent = (encoded(self._series, own.features) for own in (memory, sample))
        scaling = _scaling(memory, held, recent)
        points = _completed(scaled(scaling, held), memory.labels)
        current = (sample.positions >= max(eras, default=0)) & self._options.uses("unlabelled")
        readings = scaled(scaling, recent[current])

        era = np.where(memory.pinned, len(eras), np.searchsorted(eras, memory.positions, "right"))
        groups = np.unique(era * (memory.labels.max() + 1) + memory.labels, return_inverse=True)[1]
        everything = np.concatenate([points, np.nan_to_num(readings)])
        self._basis = refined_basis(self._basis, everything, min(new, 4))
        metric = fit_metric(self._basis, points, groups)
        view = view_of(metric, points, in_scales(scaling, memory.departures))
        competent = self._weigh_examples(memory, view, groups, era, era == len(eras))

        novelty = fit_novelty(points, memory.labels, memory.confirmed, scaling["knees"])
        measure = NoveltyScorer(novelty)
        familiar = measure.distances(measure.complete(readings))[1] <= 1
        departures = in_scales(scaling, widened(sample.departures, memory.departures.shape[1]))
        unlabelled = view_of(metric, readings[familiar], departures[current][familiar])
        classes, training = _training_set(memory, view, unlabelled)
        # Where states last, one state's mistake would be learned many times.
        if teacher and familiar.any() and competent and lasting <= LASTING:
            said = sure_classes(teacher, sample, classes)[current][familiar]
            training = with_pseudo_labels(training, said, stale)
        if lasting > LASTING or (not competent and self._fits > _AVERAGED):
            # Questions then go by time, or by a doubt that picks no outliers.
            training = replace(training, typical=np.ones_like(training.typical))
        members = self._members(training, new)
        parts: State = {
            "scaling": scaling,
            "novelty": novelty,
            "metric": metric,
            "members": members,
        }
        parts["departures"] = bool(departures.shape[1])
        return parts | {"classes": classes, "series": self._series and list(self._series)}

    def _members(self, training: TrainingSet, new: int) -> State:
        rng = np.random.default_rng([self._seed, 0, self._fits])
        fitters: dict[str, Callable[[TrainingSet], State]] = {
            "siamese": partial(self.siamese.fit, new=new, rng=rng),
            "independent": gaussians.fit_independent,
            "correlated": gaussians.fit_correlated,
            "clusters": gaussians.fit_clusters,
            "neighbours": fit_neighbours,
            "matches": fit_matches,
        }
        return {name: fitters[name](training) for name in self._options.members}

    def _weigh_examples(
        self,
        memory: ExampleMemory,
        view: FeatureViews,
        groups: Integers,
        era: Integers,
        fresh: Mask,
    ) -> bool:
        """False if nearness says too little of a class to judge by."""
        weights = ExampleWeights(view.telling, memory.labels, groups)
        # Averaged, or one lucky draw would let a poor metric set most of the memory aside.
        self.competence += (weights.competence(era) - self.competence) / min(self._fits, _AVERAGED)
        competent = self.competence > _COMPETENT
        if fresh.all() or not fresh.any() or not competent:
            memory.active = memory.confirmed = np.ones(len(memory), bool)
        else:
            memory.active, memory.confirmed = weights.in_force(
                era, fresh, self._options.uses("recall")
            )
        return competent

    def state(self) -> State:
        return {
            "fits": self._fits,
            "competence": self.competence,
            "basis": self._basis,
            "series": self._series and list(self._series),
            "duo": self.siamese.state(),
        }

    def restore(self, state: State) -> None:
        self._fits, self._basis = state["fits"], state["basis"]
        self.competence, self._series = state["competence"], series_in(state)
        self.siamese.restore(state["duo"])


def _scaling(memory: ExampleMemory, held: Floats, readings: Floats) -> State:
    """Classes count about alike, and examples that were chosen for being odd not at all."""
    rows = memory.latest(_SCALED)
    if len(readings):
        rows = rows[memory.typical[rows] == 1]
    spaced = readings[:: max(len(readings) // _SCALED, 1)]
    scaling, latest = fit_scaling(np.concatenate([held[rows], spaced])), memory.latest(9)
    return with_room_for(scaling, held[latest], memory.labels[latest])


def _training_set(
    memory: ExampleMemory, view: FeatureViews, unlabelled: FeatureViews
) -> tuple[Integers, TrainingSet]:
    """The classes in force, and their examples."""
    rows = np.flatnonzero(memory.active)
    rows = rows[np.argsort(memory.labels[rows], kind="stable")]
    classes, labels = np.unique(memory.labels[rows], return_inverse=True)
    view, trust = view[rows], np.ones(len(rows), np.float32)
    freshness = freshness_of(view.whitened, labels)
    return classes, TrainingSet(view, labels, trust, memory.typical[rows], freshness, unlabelled)


def _completed(points: Floats, labels: Integers) -> Floats:
    """An example's missing value is taken to be its class's mean."""
    missing = np.isnan(points)
    if not missing.any():
        return points
    members = (labels == np.unique(labels)[:, None]).astype(np.float32)
    means = members @ np.nan_to_num(points) / np.maximum(members @ ~missing, 1)
    return np.where(missing, members.T @ means, points).astype(np.float32)
