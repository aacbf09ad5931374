"""The scoring half: predicts, samples the stream, and puts doubtful or strange readings forward."""

from collections.abc import Sequence

import numpy as np

from siameseduo.learning.adaptive.calibration import calibrated
from siameseduo.learning.adaptive.departures import Levels
from siameseduo.learning.adaptive.options import AdaptiveOptions
from siameseduo.learning.adaptive.predictor import Predictor
from siameseduo.learning.adaptive.smoothing import Smoother
from siameseduo.learning.adaptive.stream_statistics import LASTING
from siameseduo.learning.adaptive.training_set import Readings
from siameseduo.learning.jit import kernel
from siameseduo.learning.method import Floats, Mask, MethodConfig, Scores, State
from siameseduo.learning.networks.engines import Engine

EAGER = 256  # readings that are all sampled, at the start and after an alarm
_SAMPLED = 10  # readings for each label that the budget allows
_BLOCK = 512  # readings scored at a time, so that the work stays in the processor's cache


class AdaptiveScorer:
    """The adaptive method's scoring half, which runs on every worker.

    It predicts with the latest weights, smooths each source's predictions over time, and calibrates
    them. It marks two kinds of candidate for the trainer: readings worth a label, and a uniform
    sample of the stream.
    """

    def __init__(self, config: MethodConfig, options: AdaptiveOptions, engine: Engine) -> None:
        self._budget, self._start = config.budget, (config.seed << 40) % 2**62
        self._sampled = max(_SAMPLED * config.budget, 0.002)
        self._options, self._engine = options, engine
        self._smoother = Smoother()
        self._levels: Levels | None = None
        self._period = int(min(max(0.25 / max(config.budget, 1e-9), 8), 100))
        self._count = 0
        # The model's position, as far as one scorer can tell: it sees only part of the traffic.
        self._clock = 0
        self._weights: State = {"eager_until": EAGER}
        self._predictor: Predictor | None = None

    def adopt(self, weights: State) -> None:
        self._weights = weights
        ready = "stack" in weights
        self._predictor = Predictor(weights, self._engine, skip_idle=True) if ready else None
        self._clock = max(self._clock, weights["position"])

    def score(self, features: Floats, sources: Sequence[str]) -> Scores:
        count, predictor, weights = len(features), self._predictor, self._weights
        probabilities = np.zeros((count, weights["classes"] if predictor else 0), np.float32)
        novel, requested = np.zeros(count, bool), np.zeros(count, bool)
        positions = self._clock + np.arange(count)
        readings = Readings(features, sources, positions, self._departures(features, sources))
        if predictor:
            for start in range(0, count, _BLOCK):
                assessment = predictor.assess(readings[rows := slice(start, start + _BLOCK)])
                probabilities[rows, predictor.classes] = assessment.probabilities
                novel[rows] = assessment.novel
                requested[rows] = novel[rows] | (assessment.interest > weights["threshold"])
            if weights["lasting"] > LASTING:  # the newest reading is then the best question
                requested |= (self._count + np.arange(count)) % self._period == 0
            if self._options.uses("smoothing"):
                self._smoother.smooth(probabilities, sources)
            in_force = probabilities[:, predictor.classes]
            probabilities[:, predictor.classes] = calibrated(in_force, weights["calibration"])
        sampled = _drawn(self._start + self._count, count, self._sampled) | (
            positions < self._weights["eager_until"]
        )
        self._count += count
        self._clock += count
        requested &= self._budget > 0
        return Scores(probabilities, novel, requested, sampled, readings.departures)

    def _departures(self, features: Floats, sources: Sequence[str]) -> Floats:
        if not (self._predictor and self._weights["follows"]):
            self._levels = None
            return features[:, :0]
        self._levels = self._levels or Levels(features.shape[1])
        scale = self._weights["committee"]["scaling"]["scale"]
        return self._levels.follow(features, sources, scale)

    def horizon(self) -> int:
        period = self._period if self._predictor else 8
        return period - (self._count - 1) % period if self._count else 1

    def state(self) -> State:
        past = {"smoother": self._smoother.state(), "levels": self._levels and self._levels.state()}
        return {"count": self._count, "clock": self._clock} | past

    def restore(self, state: State) -> None:
        self._count, self._clock = state["count"], state["clock"]
        self._smoother.restore(state["smoother"])
        levels = state.get("levels")
        self._levels = levels and Levels(levels["levels"].shape[1], levels)


@kernel
def _drawn(first: int, count: int, share: float) -> Mask:
    """By a hash of each reading's number (SplitMix64), so batches make no difference."""
    drawn = np.empty(count, np.bool_)
    for row in range(count):
        bits = np.uint64(first + row) * np.uint64(0x9E3779B97F4A7C15)
        bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
        bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
        drawn[row] = bits / 2.0**64 < share
    return drawn
