"""From raw series to their shapes and frequencies, by a small bank of dilated convolutions.

The kernels are random and fixed, as in ROCKET (Dempster, Petitjean and Webb, 2020). Each response
is taken relative to its own strength, so nothing needs fitting and any unit serves.
"""

from functools import cache

import numpy as np

from siameseduo.learning.jit import kernel
from siameseduo.learning.method import Floats, Integers, Series, State

SHORTEST = 32  # values; fewer are better read one by one
_TAPS, _KERNELS, _FEWEST = 9, 96, 24  # kernels for all of a row's series, and for each
_SPANS, _LEVELS = 3, 16  # parts of a series, in which responses and values are averaged


def encoded(series: Series | None, rows: Floats) -> Floats:
    """A series that has no value gives NaN. Whatever else a row holds passes through."""
    if series is None:
        return rows
    count = rows.shape[1] // series.period
    parts = rows.reshape(len(rows) * count, series.period)
    values = np.ascontiguousarray(parts[:, -series.length :], np.float64)
    features = _encoded(values, *_bank(series.length, max(_KERNELS // count, _FEWEST)))
    whole = np.hstack([parts[:, : -series.length], features])
    return whole.reshape(len(rows), count * whole.shape[1])


def series_in(state: State) -> Series | None:
    return Series(*stored) if (stored := state["series"]) else None


@cache
def _bank(length: int, count: int) -> tuple[Floats, Floats, Integers]:
    # Stored weights rest on these numbers, and only this generator's are promised never to change.
    rng = np.random.RandomState(0)
    weights = rng.normal(size=(count, _TAPS))
    weights -= weights.mean(axis=1, keepdims=True)
    weights /= np.linalg.norm(weights, axis=1, keepdims=True)
    dilations = 2 ** (np.arange(count) % ((length - 1) // (_TAPS - 1)).bit_length())
    return weights.astype(np.float32), rng.uniform(-1.5, 1.5, count).astype(np.float32), dilations


@kernel
def _encoded(values: Floats, weights: Floats, biases: Floats, dilations: Integers) -> Floats:
    length, margin = values.shape[1], _TAPS // 2 * dilations.max()
    features = np.full((len(values), _LEVELS + len(weights) * (1 + _SPANS)), np.nan)
    padded, response = np.zeros(length + 2 * margin, np.float32), np.empty(length, np.float32)
    for row in range(len(values)):
        mean = np.nanmean(values[row] / length) * length
        if np.isnan(mean):
            continue
        filled, out = np.where(np.isnan(values[row]), mean, values[row]), features[row]
        for level in range(_LEVELS):
            part = filled[level * length // _LEVELS : (level + 1) * length // _LEVELS]
            out[level] = (part / len(part)).sum()
        centred = filled / 2 - mean / 2  # halved, so that no difference overflows
        reach = np.abs(centred).max()
        padded[margin : margin + length] = centred / max(reach, 1e-300)
        for number in range(len(weights)):
            response[:] = 0
            for tap in range(_TAPS):
                start = margin + (tap - _TAPS // 2) * dilations[number]
                shifted, weight = padded[start : start + length], weights[number, tap]
                for at in range(length):
                    response[at] += weight * shifted[at]
            place = _LEVELS + number * (1 + _SPANS)
            strength = _pool(response, biases[number], out[place + 1 : place + 1 + _SPANS])
            out[place] = np.sqrt(strength) * np.sqrt(reach)
    return features


@kernel
def _pool(response: Floats, bias: float, shares: Floats) -> float:
    """Into `shares`, how far the response stands out in each span. Gives its root mean square."""
    squares = np.float32(0)
    for at in range(len(response)):
        squares += response[at] * response[at]
    strength = np.sqrt(squares / np.float32(len(response)))
    gain = np.float32(1) / max(strength, np.float32(1e-6))
    for span in range(_SPANS):
        part = response[span * len(response) // _SPANS : (span + 1) * len(response) // _SPANS]
        total = np.float32(0)
        for at in range(len(part)):
            total += min(max(part[at] * gain + bias, np.float32(0)), np.float32(1))
        shares[span] = total / len(part)
    return float(strength)
