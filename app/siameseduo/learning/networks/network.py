"""A dense network and its optimiser as plain arrays, so that any engine can take it up."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from itertools import pairwise
from typing import Self

import numpy as np

from siameseduo.learning.method import Floats, State

SLOPE = 0.01  # of LeakyReLU
BETAS = (0.9, 0.999)
EPSILON = 1e-7
BATCH = 64
# The deviation of a unit normal cut at two deviations.
_TRUNCATED_DEVIATION = 0.87962566


@dataclass
class Network:
    """Dense layers with LeakyReLU after all but the last.

    For a pair, the first `shared` layers encode each side and the rest see |a - b|.

    >>> from siameseduo.learning.networks.engines import engine_named
    >>> network = Network.he_normal([1, 8, 2], shared=1, rng=np.random.default_rng(0))
    >>> engine, adam = engine_named("compiled"), Adam.fresh(network, rate=0.05, l2=0)
    >>> points, labels = np.array([[0.0], [1.0]]), np.array([0, 1])
    >>> for _ in range(100):
    ...     engine.train_classes(network, adam, points, labels)
    >>> softmax(engine.logits(network, points)).round(1).tolist()
    [[1.0, 0.0], [0.0, 1.0]]
    """

    sizes: list[int]
    shared: int
    parameters: Floats  # float32; for each layer its (inputs, outputs) weights, then its biases

    @classmethod
    def he_normal(cls, sizes: Sequence[int], shared: int, rng: np.random.Generator) -> Self:
        count = sum((inputs + 1) * outputs for inputs, outputs in pairwise(sizes))
        network = cls(list(sizes), shared, np.zeros(count, np.float32))
        for weights, _ in network.layers():
            draws = rng.standard_normal(weights.shape)
            while (outside := np.abs(draws) > 2).any():
                draws[outside] = rng.standard_normal(int(outside.sum()))
            weights[:] = draws * np.sqrt(2 / len(weights)) / _TRUNCATED_DEVIATION
        return network

    def layers(self) -> Iterator[tuple[Floats, Floats]]:
        """Views of each layer's weights and biases."""
        start = 0
        for inputs, outputs in pairwise(self.sizes):
            middle = start + inputs * outputs
            yield (
                self.parameters[start:middle].reshape(inputs, outputs),
                self.parameters[middle : middle + outputs],
            )
            start = middle + outputs

    def head(self) -> "Network":
        """The layers after |a - b|, as a network that compares encodings."""
        encoder = pairwise(self.sizes[: self.shared + 1])
        start = sum((inputs + 1) * outputs for inputs, outputs in encoder)
        return Network(self.sizes[self.shared :], 0, self.parameters[start:])

    def state(self) -> State:
        return asdict(self)  # which copies the arrays


@dataclass
class Adam:
    """Adam, plain or rectified, with the penalty l2 * sum(w^2) on hidden layers' weights."""

    rate: float
    l2: float
    rectified: bool
    first: Floats
    second: Floats
    steps: int = 0

    @classmethod
    def fresh(cls, network: Network, rate: float, l2: float, rectified: bool = False) -> Self:
        zeros = np.zeros_like(network.parameters)
        return cls(rate, l2, rectified, zeros, zeros.copy())

    def state(self) -> State:
        return asdict(self)


def row_max(values: Floats) -> Floats:
    """As a column. Along short rows numpy is several times slower."""
    return np.asarray(np.asfortranarray(values).max(axis=1, keepdims=True))


def softmax(logits: Floats, dtype: type[np.floating] = np.float64) -> Floats:
    powers = np.exp(logits - row_max(logits), dtype=dtype)
    return np.asarray(powers / powers.sum(axis=1, keepdims=True))
