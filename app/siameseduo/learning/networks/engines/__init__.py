"""The two engines behind one interface, chosen here."""

from typing import Protocol

from siameseduo.errors import InputError
from siameseduo.learning.method import Floats, Integers
from siameseduo.learning.networks.network import Adam, Network


class Engine(Protocol):
    """Training goes through the rows in the order given, in batches, and updates in place."""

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
    # Imported on demand: torch costs seconds and hundreds of megabytes.
    if name == "torch" or (name == "compiled" and device != "cpu"):
        from siameseduo.learning.networks.engines.reference import TorchEngine

        return TorchEngine(device)
    if name == "compiled":
        from siameseduo.learning.networks.engines.compiled import CompiledEngine

        return CompiledEngine()
    raise InputError(f"unknown engine {name!r}: use compiled or torch")
