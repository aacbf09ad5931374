"""Three bell-shaped models of a class, which need few examples."""

import numpy as np

from siameseduo.learning.adaptive.distances import squared_distances, tempered
from siameseduo.learning.adaptive.training_set import FeatureViews, TrainingSet
from siameseduo.learning.jit import kernel
from siameseduo.learning.method import Floats, State
from siameseduo.learning.networks.network import softmax

_FREEDOM = 8.0  # degrees: the fewer, the more a whole reading's amplitude may vary
_POOLED = 3.0  # examples' worth of the shared variance in each class's own
_UNLABELLED = 10.0  # the most that unlabelled readings count for in a class, in examples


def _means(shares: Floats, points: Floats) -> Floats:
    return np.asarray(shares @ points / shares.sum(axis=1, keepdims=True))


def fit_independent(training: TrainingSet) -> State:
    """A centre and a spread for each class and feature, with Laplace's heavier tails."""
    weights = training.trust * training.typical * (0.02 + training.freshness)
    # A few wrong labels would swell a narrow class, so the second fit leaves them out.
    chances = np.exp(vote_independent(_laplace(training, weights), training.view))
    own = chances[np.arange(len(chances)), training.labels]
    return _laplace(training, weights * own / (own + 0.1))


def _laplace(training: TrainingSet, weights: Floats) -> State:
    points, shares = training.view.scaled, training.shares(weights)
    counts, means = shares.sum(axis=1, keepdims=True), _means(shares, points)
    sums = shares @ np.abs(points - means[training.labels])
    pooled = (sums.sum(axis=0) + 0.4) / (max(counts.sum() - len(counts), 0) + 1)
    pooled += 0.1 * pooled.mean()
    rates = (np.maximum(counts - 1, 0) + _POOLED) / (sums + _POOLED * pooled)
    return {"means": means, "rates": rates, "constant": np.log(rates).sum(axis=1)}


def vote_independent(weights: State, view: FeatureViews) -> Floats:
    departures = _departures(view.scaled, weights["means"], weights["rates"])
    return tempered(weights["constant"] - _at_any_amplitude(departures, view.scaled.shape[1]))


def _at_any_amplitude(departures: Floats, width: int) -> Floats:
    """As in Student's t: features that all swing widely together are one surprise, not many."""
    return np.asarray((_FREEDOM + width) * np.log(1 + departures / _FREEDOM))


@kernel
def _departures(points: Floats, means: Floats, rates: Floats) -> Floats:
    totals = np.empty((len(points), len(means)), np.float32)
    for row in range(len(points)):
        for label in range(len(means)):
            total = np.float32(0)
            for column in range(points.shape[1]):
                total += abs(points[row, column] - means[label, column]) * rates[label, column]
            totals[row, label] = total
    return totals


def fit_correlated(training: TrainingSet) -> State:
    """A full covariance for each class, shrunk towards the shared one."""
    points = training.view.whitened
    size = points.shape[1]
    weights = training.trust * training.typical * (0.02 + training.freshness)
    shares = training.shares(weights)
    means = _means(shares, points)
    residuals = (points - means[training.labels]) * np.sqrt(weights)[:, None]
    scatters = np.array([own.T @ own for own in np.split(residuals, training.bounds[1:-1])], float)
    prior = _POOLED + size / 2
    freedom = np.maximum(shares.sum(axis=1) - 1, 0)[:, None, None]
    roots = np.linalg.cholesky((scatters + prior * np.eye(size)) / (freedom + prior))
    inverses = np.linalg.inv(roots).astype(np.float32)
    return {
        "whitening": np.ascontiguousarray(inverses.reshape(-1, size).T),
        "means": (inverses @ means[:, :, None]).reshape(-1),
        "constant": np.log(np.einsum("cii->ci", inverses)).sum(axis=1),
    }


def vote_correlated(weights: State, view: FeatureViews) -> Floats:
    offsets = view.whitened @ weights["whitening"]
    offsets -= weights["means"]
    offsets = offsets.reshape(len(offsets), len(weights["constant"]), -1)
    squares = np.einsum("ncd,ncd->nc", offsets, offsets)
    return tempered(weights["constant"] - _at_any_amplitude(squares, offsets.shape[2]) / 2)


def fit_clusters(training: TrainingSet) -> State:
    """Where each class is now: its latest examples, drawn towards the unlabelled readings."""
    shares = training.shares(training.trust * training.typical * training.freshness)
    counts, sums = shares.sum(axis=1, keepdims=True), shares @ training.view.whitened
    means, readings = sums / counts, training.unlabelled.whitened
    # Estimating how common each class is keeps a common class's tail from dragging a rare one.
    common = np.ones(training.classes, np.float32)
    for _ in range(3 if len(readings) else 0):
        belonging = softmax(np.log(common) - squared_distances(readings, means) / 2, np.float32)
        common = belonging.sum(axis=0) + 1e-3
        pull = (_UNLABELLED / (common + _UNLABELLED))[:, None]
        means = (sums + pull * (belonging.T @ readings)) / (counts + pull * common[:, None])
    return {"linear": np.ascontiguousarray(means.T), "constant": -np.square(means).sum(axis=1) / 2}


def vote_clusters(weights: State, view: FeatureViews) -> Floats:
    return tempered(view.whitened @ weights["linear"] + weights["constant"])
