"""The compiled engine: a whole epoch is one call into numba, which does not hold the GIL."""

from typing import Any

import numpy as np

from siameseduo.learning.method import Floats, Integers
from siameseduo.learning.networks.engines import kernels
from siameseduo.learning.networks.network import SLOPE, Adam, Network


def _plain(array: Any, dtype: type = np.float32) -> Any:
    """The one array type that the kernels are compiled for."""
    return np.require(array, dtype, ["C", "W"])


def _forward(network: Network, points: Floats, depth: int) -> Floats:
    values = _plain(points)
    for index, (weights, biases) in zip(range(depth), network.layers(), strict=False):
        values = values @ weights
        values += biases
        if index < len(network.sizes) - 2:
            np.maximum(values, SLOPE * values, out=values)
    return np.asarray(values)


def _epoch(network: Network, adam: Adam, points: Floats, rows: Integers, targets: Any) -> None:
    adam.steps = kernels.epoch(
        network.parameters,
        adam.first,
        adam.second,
        adam.steps,
        float(adam.rate),
        float(adam.l2),
        adam.rectified,
        np.array(network.sizes, np.int64),
        network.shared,
        _plain(points),
        _plain(rows, np.int64),
        _plain(targets),
    )


class CompiledEngine:
    """The default `Engine`: numpy for forward passes, and numba kernels for training."""

    def train_pairs(
        self, network: Network, adam: Adam, points: Floats, pairs: Integers, alike: Floats
    ) -> None:
        _epoch(network, adam, points, pairs, alike)

    def train_classes(self, network: Network, adam: Adam, points: Floats, labels: Integers) -> None:
        _epoch(network, adam, points, np.arange(len(labels))[:, None], labels)

    def encode(self, network: Network, points: Floats) -> Floats:
        return _forward(network, points, network.shared)

    def logits(self, network: Network, points: Floats) -> Floats:
        return _forward(network, points, len(network.sizes) - 1)

    def similarity(self, head: Network, points: Floats, references: Floats) -> Floats:
        sizes = np.array(head.sizes, np.int64)
        # The head sees only |a - b|, and is quickest along the longer of the two.
        is_swapped = len(points) > len(references)
        few, many = (references, points) if is_swapped else (points, references)
        logits = kernels.compare(_plain(head.parameters), sizes, _plain(few), _plain(many.T))
        logits = logits.T if is_swapped else logits
        # numpy's exp is vectorised and numba's is not. The clip keeps it from overflowing.
        return np.asarray(1 / (1 + np.exp(-logits.clip(-80, 80))))
