"""Measures the stream as a whole: how long its states last, and how hard it is to predict."""

from collections.abc import Sequence

import numpy as np

from siameseduo.learning.adaptive.committee import Committee
from siameseduo.learning.adaptive.distances import quantile
from siameseduo.learning.adaptive.memory import ExampleMemory
from siameseduo.learning.adaptive.predictor import Predictor
from siameseduo.learning.adaptive.training_set import Readings
from siameseduo.learning.method import Floats, Integers, State

_LATEST = 48  # the latest readings
REQUESTED = 0.1  # of readings
LASTING = 0.5  # the persistence above which states are taken to last


def measure_stream(
    sample: Readings, memory: ExampleMemory, committee: Committee, gap: float
) -> State:
    """Measure what the weights need to know of the stream. `gap` is readings for each label."""
    view, familiar = committee.view(sample.features), 1.0
    if sample.sources:
        distances = committee.novelty.distances(view.scaled[-2 * _LATEST :])[1]
        familiar = min(max(2.5 * quantile(distances, 0.7), 0.05), 1)
    lasting, step = persistence(view.whitened, sample.sources)
    asked = np.flatnonzero(memory.asked)[-128:]
    repeating = label_persistence(memory.labels[asked], [memory.sources[row] for row in asked])
    return {
        "lasting": max(lasting, repeating),
        "step": step,
        "span": gap * max(len(set(sample.sources)), 1) / 2,
        "familiar": familiar,  # readings are seldom farther than this from an example
    }


def measure_demand(sample: Readings, predictor: Predictor) -> State:
    """How interesting a reading must be to be requested, and what share of the budget to spend."""
    threshold, doubt, lasting = 0.0, 1.0, predictor.weights["lasting"]
    if sample.sources:
        assessment = predictor.assess(sample[-_LATEST:])
        threshold = quantile(assessment.interest, 1 - REQUESTED)
        doubt = float(1 - assessment.probabilities.max(axis=1).mean())
    # A sure model saves, unless states last: then only new labels keep it sure.
    pace = max(min(4 * doubt, 1), 0.55) * (1 - lasting) + 0.9 * lasting
    return {"threshold": threshold, "pace": pace}


def persistence(points: Floats, sources: Sequence[str]) -> tuple[float, float]:
    """Measure how much a source's readings resemble its previous ones.

    Gives a share from 0, if order does not matter, to 1; and the usual squared step between
    readings.
    """
    pairs = _successions(sources)
    if len(pairs) < 8:
        return 0.0, float(points.shape[1])
    before, after = points[pairs.T]
    steps = np.square(after - before).sum(axis=1)
    apart = np.square(after - np.roll(before, len(pairs) // 2, axis=0)).sum(axis=1)
    # Among shuffled readings, either is the larger half of the time.
    lead = float(np.sign(apart - steps).mean()) - 2 / np.sqrt(len(pairs))
    return float(np.clip(2 * lead, 0, 1)), quantile(steps, 0.5) + 1e-3


def label_persistence(labels: Integers, sources: Sequence[str]) -> float:
    """Measure how often a label repeats its source's last one, beyond chance, from 0 to 1."""
    pairs = _successions(sources)
    if len(pairs) < 8:
        return 0.0
    before, after = labels[pairs.T]
    chance = float(np.square(np.bincount(after) / len(after)).sum())
    lead = (before == after).mean() - chance - 2 * np.sqrt(chance * (1 - chance) / len(pairs))
    return float(np.clip(3 * lead / (1.1 - chance), 0, 1))


def _successions(sources: Sequence[str]) -> Integers:
    last: dict[str, int] = {}
    pairs = []
    for row, source in enumerate(sources):
        if source in last:
            pairs.append((last[source], row))
        last[source] = row
    return np.array(pairs, np.int64)
