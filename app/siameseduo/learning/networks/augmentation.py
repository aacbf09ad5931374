"""SiameseDuo++'s augmentation of the encoded memory."""

import numpy as np

from siameseduo.learning.method import Floats, Integers

BETA = 0.1


def augment(
    encodings: Floats, labels: Integers, copies: tuple[int, int, int], rng: np.random.Generator
) -> tuple[Floats, Integers]:
    """Class by class: the encodings, then `copies` of each interpolated, extrapolated and noisy."""
    interpolations, extrapolations, noises = copies
    points = []
    for label in np.unique(labels):
        own = encodings[labels == label]
        noise = rng.standard_normal((noises, *own.shape)) * own.std(axis=0)
        points += [own]
        points += [own + BETA * (_nearest_other(own) - own)] * interpolations
        points += [own + BETA * (own - own.mean(axis=0))] * extrapolations
        points += list(own + BETA * noise)
    return np.concatenate(points, dtype=np.float32), np.repeat(np.sort(labels), 1 + sum(copies))


def _nearest_other(own: Floats) -> Floats:
    """By cosine distance. An encoding alone in its class is its own neighbour."""
    directions = own / np.maximum(np.linalg.norm(own, axis=1, keepdims=True), 1e-30)
    cosines = directions @ directions.T
    np.fill_diagonal(cosines, -np.inf)
    return np.asarray(own[cosines.argmax(axis=1)])
