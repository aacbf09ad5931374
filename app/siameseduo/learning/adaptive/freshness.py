"""Follows gradual drift: examples fade at the rate at which earlier ones best foretell the latest.

Age is counted in newer examples of the same class, so a rare class never fades.
"""

import numpy as np

from siameseduo.learning.method import Floats, Integers

_HALF_LIVES = np.array([200, 40, 12, 4], np.float32)
_TRIALS = 48


def freshness_of(points: Floats, labels: Integers) -> Floats:
    """The examples are sorted by class, then oldest first."""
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
