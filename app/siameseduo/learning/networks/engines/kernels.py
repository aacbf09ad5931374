"""The numba kernels of the compiled engine. `reference.py` says the same in torch."""

import math

import numpy as np

from siameseduo.learning.jit import kernel
from siameseduo.learning.method import Floats, Integers
from siameseduo.learning.networks.network import BATCH, BETAS, EPSILON, SLOPE

_SLOPE = np.float32(SLOPE)
_ZERO, _ONE = np.float32(0), np.float32(1)
# Values this small count for nothing, and would decay into denormals, which are very slow.
_TINY = np.float32(1e-18)


@kernel
def epoch(
    parameters: Floats,
    first: Floats,
    second: Floats,
    steps: int,
    rate: float,
    l2: float,
    rectified: bool,
    sizes: Integers,
    shared: int,
    points: Floats,
    rows: Integers,
    targets: Floats,
) -> int:
    """Train on `rows` of `points`: pairs if it has two columns, else single points with classes.

    Returns the optimiser's new step count.
    """
    depth, paired = len(sizes) - 1, rows.shape[1] == 2
    gradient = np.zeros_like(parameters)
    starts = np.zeros(depth + 1, np.int64)
    for layer in range(depth):
        starts[layer + 1] = starts[layer] + (sizes[layer] + 1) * sizes[layer + 1]
    # values[i] enters layer i; a pair's sides lie one after the other until they are compared.
    values = [np.empty((2 * BATCH, size), np.float32) for size in sizes]
    errors = [np.empty((2 * BATCH, size), np.float32) for size in sizes]
    distance = np.empty((BATCH, sizes[shared]), np.float32)

    for start in range(0, len(rows), BATCH):
        count = min(BATCH, len(rows) - start)
        _gather(points, rows[start : start + count], values[0])
        for layer in range(depth):
            height = 2 * count if paired and layer < shared else count
            inputs = values[layer][:height]
            if paired and layer == shared:
                inputs = distance[:count]
                _distance(values[layer], inputs)
            own = parameters[starts[layer] : starts[layer + 1]]
            _forward(own, inputs, values[layer + 1][:height], layer < depth - 1)

        _loss_gradient(values[depth], targets[start : start + count], paired, errors[depth])
        for layer in range(depth - 1, -1, -1):
            height = 2 * count if paired and layer < shared else count
            compared = paired and layer == shared
            inputs = distance[:count] if compared else values[layer][:height]
            span = slice(starts[layer], starts[layer + 1])
            penalty = np.float32(2 * l2 if layer < depth - 1 else 0)
            error = errors[layer + 1][:height]
            _backward(parameters[span], inputs, error, penalty, gradient[span])
            if layer > 0:
                _propagate(parameters[span], error, values[layer], compared, errors[layer])
        steps += 1
        _adam(parameters, gradient, first, second, steps, rate, rectified)
    return steps


@kernel
def _gather(points: Floats, rows: Integers, out: Floats) -> None:
    for side in range(rows.shape[1]):
        for row in range(len(rows)):
            source, target = points[rows[row, side]], out[side * len(rows) + row]
            for column in range(len(source)):
                target[column] = source[column]


@kernel
def _distance(sides: Floats, out: Floats) -> None:
    flat, target = sides.reshape(-1), out.reshape(-1)
    right = flat[out.size :]
    for index in range(out.size):
        target[index] = abs(flat[index] - right[index])


@kernel
def _forward(layer: Floats, inputs: Floats, out: Floats, hidden: bool) -> None:
    width, units = inputs.shape[1], out.shape[1]
    np.dot(inputs, layer[: width * units].reshape(width, units), out)
    biases = layer[width * units :]
    for row in range(len(out)):
        for unit in range(units):
            out[row, unit] += biases[unit]
    if hidden:
        flat = out.reshape(-1)
        for index in range(len(flat)):
            flat[index] = max(flat[index], _SLOPE * flat[index])


@kernel
def _loss_gradient(logits: Floats, targets: Floats, paired: bool, out: Floats) -> None:
    """Of the batch's mean cross-entropy, with respect to the logits."""
    count = len(targets)
    for row in range(count):
        if paired:
            logit = min(max(logits[row, 0], np.float32(-30)), np.float32(30))
            out[row, 0] = (_ONE / (_ONE + math.exp(-logit)) - targets[row]) / np.float32(count)
            continue
        top, total = logits[row].max(), 0.0
        for unit in range(logits.shape[1]):
            out[row, unit] = math.exp(max(logits[row, unit] - top, -30.0))
            total += out[row, unit]
        for unit in range(logits.shape[1]):
            out[row, unit] = (out[row, unit] / total - (unit == targets[row])) / count


@kernel
def _backward(
    layer: Floats, inputs: Floats, error: Floats, penalty: np.float32, out: Floats
) -> None:
    width, units = inputs.shape[1], error.shape[1]
    np.dot(inputs.T, error, out[: width * units].reshape(width, units))
    for index in range(width * units):
        out[index] += penalty * layer[index]
    biases = out[width * units :]
    for unit in range(units):
        biases[unit] = 0
    # Half against half: what cancels between a pair's sides must leave no rounding for Adam.
    half = len(error) // 2
    for row in range(half):
        for unit in range(units):
            biases[unit] += np.float64(error[row, unit] + error[row + half, unit])
    if len(error) % 2:
        biases += error[-1]


@kernel
def _propagate(layer: Floats, error: Floats, below: Floats, compared: bool, out: Floats) -> None:
    """Carry the error back through a layer, |a - b| if it saw that, and the LeakyReLU below."""
    width, (height, units) = below.shape[1], error.shape
    np.dot(error, layer[: width * units].reshape(width, units).T, out[:height])
    flat, active, size = out.reshape(-1), below.reshape(-1), height * width
    if compared:
        right, mirrored = active[size:], flat[size:]
        for index in range(size):
            flat[index] *= np.sign(active[index] - right[index])
            mirrored[index] = -flat[index]
        size *= 2
    for index in range(size):
        flat[index] *= _ONE if active[index] > 0 else _SLOPE


@kernel
def _adam(
    parameters: Floats,
    gradient: Floats,
    first: Floats,
    second: Floats,
    step: int,
    rate: float,
    rectified: bool,
) -> None:
    decay = BETAS[1] ** step
    pace = rate / (1 - BETAS[0] ** step)
    spread, floor = 1 / math.sqrt(1 - decay), EPSILON
    if rectified:
        limit = 2 / (1 - BETAS[1]) - 1
        length = limit - 2 * step * decay / (1 - decay)
        if length > 5:
            pace *= math.sqrt(
                (length - 4) * (length - 2) * limit / ((limit - 4) * (limit - 2) * length)
            )
            floor *= spread
        else:  # too few steps to trust the variance
            spread, floor = 0.0, 1.0
    pace32, spread32, floor32 = np.float32(pace), np.float32(spread), np.float32(floor)
    gain1, gain2 = np.float32(1 - BETAS[0]), np.float32(1 - BETAS[1])
    for index in range(len(parameters)):
        slope = gradient[index] if abs(gradient[index]) > _TINY else _ZERO
        mean = first[index] + gain1 * (slope - first[index])
        square = second[index] + gain2 * (slope * slope - second[index])
        moved = parameters[index] - pace32 * mean / (np.sqrt(square) * spread32 + floor32)
        first[index] = _ZERO if abs(mean) < _TINY else mean
        second[index] = _ZERO if square < _TINY * _TINY else square
        parameters[index] = _ZERO if abs(moved) < _TINY else moved


@kernel
def compare(parameters: Floats, sizes: Integers, points: Floats, references: Floats) -> Floats:
    """The head's logit for each point against each column of `references`."""
    width, units, count = sizes[0], sizes[1], references.shape[1]
    weights = parameters[: width * units].reshape(width, units).T.copy()
    biases, last = parameters[width * units :], parameters[(width + 1) * units :]
    logits = np.empty((len(points), count), np.float32)
    distance = np.empty((width, count), np.float32)
    hidden = np.empty((units, count), np.float32)
    for row in range(len(points)):
        for column in range(width):
            value = points[row, column]
            for other in range(count):
                distance[column, other] = abs(value - references[column, other])
        np.dot(weights, distance, hidden)
        out = logits[row]
        if len(sizes) == 2:
            for other in range(count):
                out[other] = hidden[0, other] + biases[0]
            continue
        for other in range(count):
            out[other] = last[units]
        for unit in range(units):
            bias, weight = biases[unit], last[unit]
            for other in range(count):
                value = hidden[unit, other] + bias
                out[other] += weight * max(value, _SLOPE * value)
    return logits
