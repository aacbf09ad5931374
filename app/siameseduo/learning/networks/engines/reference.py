"""The all-torch engine: the readable reference, and the one that runs on a GPU."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor
from torch.nn import functional

from siameseduo.errors import InputError
from siameseduo.learning.method import Floats, Integers
from siameseduo.learning.networks.network import BATCH, BETAS, EPSILON, SLOPE, Adam, Network

Layers = Sequence[tuple[Tensor, Tensor]]
_DIFFERENCES_AT_ONCE = 1 << 22


def _hidden(layers: Layers, values: Tensor) -> Tensor:
    for weights, biases in layers:
        values = functional.leaky_relu(values @ weights + biases, SLOPE)
    return values


def _output(layers: Layers, values: Tensor) -> Tensor:
    weights, biases = layers[-1]
    return _hidden(layers[:-1], values) @ weights + biases


def _array(tensors: Sequence[Tensor]) -> Floats:
    return torch.cat([tensor.detach().flatten() for tensor in tensors]).cpu().numpy()


class TorchEngine:
    """The `Engine` in plain torch. The tests hold the compiled engine to its results."""

    def __init__(self, device: str = "cpu") -> None:
        try:
            torch.zeros(1, device=device)
        except (RuntimeError, AssertionError) as error:
            cause = str(error).splitlines()[0]
            raise InputError(f"device {device!r} cannot be used: {cause}") from error
        self._device = device

    def train_pairs(
        self, network: Network, adam: Adam, points: Floats, pairs: Integers, alike: Floats
    ) -> None:
        inputs, targets = self._tensor(points), self._tensor(alike)
        sides = torch.tensor(pairs, device=self._device)

        def loss(layers: Layers, batch: slice) -> Tensor:
            encoded = _hidden(layers[: network.shared], inputs[sides[batch]])
            logits = _output(layers[network.shared :], (encoded[:, 0] - encoded[:, 1]).abs())
            return functional.binary_cross_entropy_with_logits(logits[:, 0], targets[batch])

        self._descend(network, adam, len(pairs), loss)

    def train_classes(self, network: Network, adam: Adam, points: Floats, labels: Integers) -> None:
        inputs, targets = self._tensor(points), torch.tensor(labels, device=self._device)

        def loss(layers: Layers, batch: slice) -> Tensor:
            return functional.cross_entropy(_output(layers, inputs[batch]), targets[batch])

        self._descend(network, adam, len(labels), loss)

    def encode(self, network: Network, points: Floats) -> Floats:
        return _hidden(self._layers(network)[: network.shared], self._tensor(points)).cpu().numpy()

    def logits(self, network: Network, points: Floats) -> Floats:
        return _output(self._layers(network), self._tensor(points)).cpu().numpy()

    def similarity(self, head: Network, points: Floats, references: Floats) -> Floats:
        layers, others = self._layers(head), self._tensor(references)
        rows = max(1, _DIFFERENCES_AT_ONCE // max(1, references.size))
        logits = [
            _output(layers, (part[:, None] - others).abs())[..., 0]
            for part in self._tensor(points).split(rows)  # type: ignore[no-untyped-call]
        ]
        return torch.cat(logits).sigmoid().cpu().numpy()

    def _tensor(self, array: Floats) -> Tensor:
        return torch.tensor(array, dtype=torch.float32, device=self._device)

    def _layers(self, network: Network) -> Layers:
        return [(self._tensor(w), self._tensor(b)) for w, b in network.layers()]

    def _descend(
        self, network: Network, adam: Adam, rows: int, loss: Callable[[Layers, slice], Tensor]
    ) -> None:
        layers = self._layers(network)
        tensors = [tensor.requires_grad_() for layer in layers for tensor in layer]
        kind = torch.optim.RAdam if adam.rectified else torch.optim.Adam
        optimiser = kind(tensors, lr=adam.rate, betas=BETAS, eps=EPSILON)
        moments = {"exp_avg": adam.first, "exp_avg_sq": adam.second}
        for name, flat in moments.items():
            pieces = self._layers(Network(network.sizes, network.shared, flat))
            for tensor, piece in zip(tensors, (p for pair in pieces for p in pair), strict=True):
                optimiser.state[tensor] |= {name: piece, "step": torch.tensor(float(adam.steps))}

        for start in range(0, rows, BATCH):
            optimiser.zero_grad()
            penalty = sum(weights.square().sum() for weights, _ in layers[:-1])
            total = loss(layers, slice(start, start + BATCH)) + adam.l2 * penalty
            torch.autograd.backward(total)
            optimiser.step()
            adam.steps += 1

        network.parameters[:] = _array(tensors)
        for name, flat in moments.items():
            flat[:] = _array([optimiser.state[tensor][name] for tensor in tensors])
