"""Learns which directions tell classes apart.

Every example counts, grouped by class and era: drift moves classes far more often than it changes
their shape, so the metric outlives the examples that taught it.
"""

import numpy as np

from siameseduo.learning.adaptive.distances import quantile
from siameseduo.learning.adaptive.training_set import FeatureViews
from siameseduo.learning.method import Floats, Integers, State

_DIRECTIONS = 32
_IDLE = 0.06  # what is left of a squared distance along a direction that tells nothing


def first_basis(width: int, rng: np.random.Generator) -> Floats:
    if width <= _DIRECTIONS:
        return np.eye(width, dtype=np.float32)
    return rng.standard_normal((width, _DIRECTIONS), np.float32)


def refined_basis(basis: Floats, points: Floats, rounds: int) -> Floats:
    """Closer to the principal directions of `points`, by subspace iteration."""
    if len(basis) <= _DIRECTIONS:
        return basis
    centred = points - points.mean(axis=0)
    for _ in range(rounds):
        basis = np.linalg.qr(centred.T @ (centred @ basis) + 1e-3 * basis)[0]
    return np.ascontiguousarray(basis)


def feature_worth(points: Floats, groups: Integers, shares: Floats) -> Floats:
    """How well each feature tells the groups apart by itself; about 1 on average."""
    counts = shares.sum(axis=1)
    shares, votes = shares / counts[:, None], np.minimum(counts, 5) / np.minimum(counts, 5).sum()
    means = shares @ points
    within = votes @ shares @ np.abs(points - means[groups])
    worth = votes @ np.abs(means - votes @ means) / (within + 0.3) + 0.1
    return np.asarray((worth / worth.mean()) ** 0.6)


def fit_metric(basis: Floats, points: Floats, groups: Integers) -> State:
    shares = (groups == np.arange(groups.max() + 1)[:, None]).astype(np.float32)
    counts = shares.sum(axis=1)
    basis = basis * feature_worth(points, groups, shares)[:, None]
    reduced = (points @ basis).astype(np.float64)
    size = reduced.shape[1]
    means = shares @ reduced / counts[:, None]
    residuals = reduced - means[groups]
    freedom = len(points) - len(counts)

    whitening = np.eye(size)
    for _ in range(2):  # the second round knows better which examples are outliers
        lengths = np.square(residuals @ whitening).sum(axis=1)
        usual = quantile(lengths, 0.6) + 1e-9
        weights = np.minimum(1, 2 * usual / (lengths + 1e-9))
        scatter = (residuals.T * weights) @ residuals
        # Shrunk towards a sphere, as if by one made-up example for each direction.
        sphere = (np.trace(scatter) / size + 0.2) / (freedom + 1)
        variances, axes = np.linalg.eigh(
            (scatter + size * sphere * np.eye(size)) / (freedom + size)
        )
        whitening = axes / np.sqrt(variances)

    votes = np.minimum(counts, 5) / np.minimum(counts, 5).sum()
    offsets = (means - votes @ means) @ whitening
    between, axes = np.linalg.eigh((offsets.T * votes) @ offsets)
    between = np.maximum(between[::-1], 0)
    worth = between / (between + min(1 + between[0] / 4, between[0] + 1e-9))
    worth = worth / worth[0] if between[0] > 1e-9 else np.ones(size)
    return {
        "projection": (basis @ whitening @ axes[:, ::-1]).astype(np.float32),
        "worth": np.sqrt(np.maximum(worth, _IDLE)).astype(np.float32),
    }


def view_of(metric: State, points: Floats, departures: Floats) -> FeatureViews:
    whitened = points @ metric["projection"]
    return FeatureViews(points, whitened, whitened * metric["worth"], departures)
