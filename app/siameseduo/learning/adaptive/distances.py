"""Distances, quantiles and normalised scores."""

import numpy as np

from siameseduo.learning.method import Floats
from siameseduo.learning.networks.network import row_max


def squared_distances(points: Floats, references: Floats) -> Floats:
    with np.errstate(invalid="ignore"):  # BLAS at times raises the flag on finite numbers
        squares = points @ (-2 * references.T)
    squares += np.einsum("ij,ij->i", points, points)[:, None]
    squares += np.einsum("ij,ij->i", references, references)
    return np.asarray(np.maximum(squares, 0, out=squares))


def quantile(values: Floats, share: float) -> float:
    """The nearest order statistic: numpy's own quantile costs fifty times as much."""
    return float(np.sort(values)[round(share * (len(values) - 1))])


def tempered(log_likelihoods: Floats) -> Floats:
    """Each class's gap to the best, compressed, since no model's tails can be believed."""
    gaps = row_max(log_likelihoods) - log_likelihoods
    # Without AVX-512, numpy's log1p costs five times its log.
    return np.asarray(-2 * np.log(1 + gaps / 2))
