"""What the siamese networks read: each value's rank, times its feature's worth."""

import numpy as np

from siameseduo.learning.adaptive.metric import feature_worth
from siameseduo.learning.jit import kernel
from siameseduo.learning.method import Floats, Integers, State

_QUANTILES = np.linspace(0.02, 0.98, 9)
_RANGE = 3.4  # of the ranks, which then have about unit spread
_SHARPNESS = 2.5  # the power of a feature's worth


def fit_ranks(readings: Floats, examples: Floats, labels: Integers) -> State:
    knots = np.sort(readings, axis=0)[np.rint(_QUANTILES * (len(readings) - 1)).astype(int)]
    # Without some width, a value that most readings share would be a cliff.
    widths = np.diff(knots, axis=0) + 0.005 * (knots[-1] - knots[0]) + 1e-3
    ranks = {"middles": (knots[1:] + knots[:-1]) / 2, "slopes": 1 / widths}
    gain = np.full(readings.shape[1], _RANGE / len(widths), np.float32)
    shares = (labels == np.arange(labels.max() + 1)[:, None]).astype(np.float32)
    worth = feature_worth(ranked(ranks | {"gain": gain}, examples), labels, shares) ** _SHARPNESS
    return ranks | {"gain": gain * worth / np.sqrt(np.square(worth).mean())}


def ranked(ranks: State, points: Floats) -> Floats:
    given = (points, ranks["middles"], ranks["slopes"], ranks["gain"])
    return _ranked(*(np.require(each, np.float32, ["C", "W"]) for each in given))


@kernel
def _ranked(points: Floats, middles: Floats, slopes: Floats, gain: Floats) -> Floats:
    ranks, half = np.zeros_like(points), np.float32(0.5)
    for row in range(len(points)):
        point, rank = points[row], ranks[row]
        for knot in range(len(middles)):
            middle, slope = middles[knot], slopes[knot]
            for at in range(len(gain)):
                rank[at] += gain[at] * min(max((point[at] - middle[at]) * slope[at], -half), half)
    return ranks
