"""The two engines behind one interface, chosen here."""

from typing import Protocol

from siameseduo.errors import InputError
from siameseduo.extras import explaining_missing_extras
from siameseduo.learning.method import Floats, Integers
from siameseduo.learning.networks.network import Adam, Network


class Engine(Protocol):
    """Trains and runs networks. Training takes the rows in order, in batches, in place."""

    def train_pairs(
        self, network: Network, adam: Adam, points: Floats, pairs: Integers, alike: Floats
    ) -> None:
        """Binary cross-entropy on `pairs`, an (n, 2) array of rows of `points`."""

    def train_classes(self, network: Network, adam: Adam, points: Floats, labels: Integers) -> None:
        """Softmax cross-entropy."""

    def encode(self, network: Network, points: Floats) -> Floats:
        """Through the shared layers."""

    def logits(self, network: Network, points: Floats) -> Floats:
        """Through every layer."""

    def similarity(self, head: Network, points: Floats, references: Floats) -> Floats:
        """Each point's score against each reference, for a head of at most one hidden layer."""


def engine_named(name: str, device: str = "cpu") -> Engine:
    """Load an engine. Any device but the CPU takes torch, which is an extra."""
    if name == "torch" or (name == "compiled" and device != "cpu"):
        with explaining_missing_extras():
            from siameseduo.learning.networks.engines.reference import TorchEngine

        return TorchEngine(device)
    if name == "compiled":
        from siameseduo.learning.networks.engines.compiled import CompiledEngine

        return CompiledEngine()
    raise InputError(f"unknown engine {name!r}: use compiled or torch")
