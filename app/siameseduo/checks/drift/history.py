"""A signal's long history in about a byte a value: its hours for two weeks, its days for a year.

Each is a ring of strips. A strip holds 28 values on a scale of its own, so they are kept to about
half a percent of their range, and a wild value blurs only its own strip.
"""

from math import ceil, isnan, nan
from typing import Any

import numpy as np
from numpy.typing import NDArray

from siameseduo.learning.jit import kernel
from siameseduo.signals.batch import Numbers

_SPAN = 28
_STEPS = 254  # code 0 is no value
_LARGEST = 1e37
HOURS, DAYS = 12 * _SPAN, 13 * _SPAN  # that are always there; one more strip is being filled
# A ring is its first strip and its number of strips.
HOURLY, DAILY = (0, 13), (13, 14)
STRIPS = 27
STRIP = np.dtype([("low", "<f4"), ("step", "<f4"), ("codes", "u1", _SPAN)])
HISTORY = np.dtype([("strips", STRIP, STRIPS)])

Strips = NDArray[np.void]  # a row for each signal
Ring = tuple[int, int]


def strips_of(histories: NDArray[np.void]) -> Strips:
    return histories.view(STRIP).reshape(-1, STRIPS)


@kernel
def advance(own: Strips, ring: Ring, last: int, now: int) -> None:
    """Empty the strips that one signal's ring enters as its hour or day moves on."""
    for number in range(max(last // _SPAN, now // _SPAN - ring[1]) + 1, now // _SPAN + 1):
        own[ring[0] + number % ring[1]]["codes"][:] = 0


@kernel
def write(own: Strips, ring: Ring, index: int, value: float) -> None:
    """Keep one signal's value for an hour or a day, which is counted from the epoch."""
    if isnan(value):
        return
    strip: Any = own[ring[0] + index // _SPAN % ring[1]]
    value = min(max(value, -_LARGEST), _LARGEST)
    if not _is_used(strip):
        strip.low, strip.step = value, 0.0
    elif not strip.low <= np.float32(value) <= strip.low + _STEPS * strip.step:
        _widen(strip, value)
    strip.codes[index % _SPAN] = _code(value, strip.low, strip.step)


@kernel
def write_all(strips: Strips, ring: Ring, index: int, values: Numbers) -> None:
    for place in range(len(strips)):
        write(strips[place], ring, index, values[place])


@kernel
def read_one(own: Strips, ring: Ring, newest: int, values: Numbers) -> None:
    """Fill `values` with one signal's, from `newest` backwards. NaN where there is none."""
    for back in range(len(values)):
        index = newest - back
        strip: Any = own[ring[0] + index // _SPAN % ring[1]]
        code = strip.codes[index % _SPAN]
        values[back] = strip.low + (code - 1.0) * strip.step if code else nan


@kernel
def read(strips: Strips, ring: Ring, newest: int, count: int) -> Numbers:
    """The same for many signals, a row each."""
    values = np.empty((len(strips), count))
    for place in range(len(strips)):
        read_one(strips[place], ring, newest, values[place])
    return values


@kernel
def middles(values: Numbers, size: int, fewest: Numbers) -> Numbers:
    """For each row, the mean of the middle half of each `size` values.

    It shrugs off spikes as a median does, and is less noisy. NaN with under the row's `fewest`.
    """
    found, ranked = np.full((len(values), values.shape[1] // size), nan), np.empty(size)
    for row in range(found.shape[0]):
        for block in range(found.shape[1]):
            count = 0
            for value in values[row, block * size : (block + 1) * size]:
                if not isnan(value):
                    at, count = count, count + 1
                    while at and ranked[at - 1] > value:
                        ranked[at], at = ranked[at - 1], at - 1
                    ranked[at] = value
            if count and count >= fewest[row]:
                cut = (count + 1) // 4
                total = 0.0
                for at in range(cut, count - cut):
                    total += ranked[at]
                found[row, block] = total / (count - 2 * cut)
    return found


@kernel
def _is_used(strip: Any) -> bool:
    total = 0
    for code in strip.codes:
        total += code
    return total > 0


@kernel
def _widen(strip: Any, value: float) -> None:
    """Take a scale with room for the value and more like it. The last value stays exact."""
    least, most, last = value, value, value
    for code in strip.codes:
        if code:
            last = strip.low + (code - 1.0) * strip.step
            least, most = min(least, last), max(most, last)
    step = 1.5 * (most - least) / (_STEPS - 2)
    lowest = least - (most - least) / 2 if value < last else least
    low = last - ceil((last - lowest) / step) * step if step else last
    for at in range(_SPAN):
        if strip.codes[at]:
            strip.codes[at] = _code(strip.low + (strip.codes[at] - 1.0) * strip.step, low, step)
    strip.low, strip.step = low, step


@kernel
def _code(value: float, low: float, step: float) -> int:
    return 1 + int(min(max((value - low) / step + 0.5, 0), _STEPS)) if step else 1
