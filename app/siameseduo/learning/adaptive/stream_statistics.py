"""What the sample of recent readings says about the stream as a whole."""

import numpy as np

from siameseduo.learning.adaptive.committee import Committee
from siameseduo.learning.adaptive.distances import quantile
from siameseduo.learning.adaptive.memory import ExampleMemory
from siameseduo.learning.adaptive.persistence import label_persistence, persistence
from siameseduo.learning.adaptive.predictor import Predictor
from siameseduo.learning.adaptive.training_set import Readings
from siameseduo.learning.method import State

_LATEST = 48  # the latest readings
REQUESTED = 0.1  # of readings


def measure_stream(
    sample: Readings, memory: ExampleMemory, committee: Committee, gap: float
) -> State:
    """`gap` is the number of readings for each label."""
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
