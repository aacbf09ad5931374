"""The view of sudden moves: how far a signal commonly jumps at this time of day."""

import numpy as np

from siameseduo.detection.bands import set_band
from siameseduo.detection.state import HOURLY, Past, Signal
from siameseduo.learning.jit import kernel

MEMORY_DAYS = 7
REACH = 3.0  # units beyond the band at which an hour's jumps are cut off before they are learned


@kernel
def expect_jumps(signal: Signal, past: Past, hour: int) -> None:
    """The band spans this hour's and its neighbours'. The unit adds the mean width of all hours."""
    signal.low[HOURLY], signal.high[HOURLY] = -np.inf, np.inf
    if not past.jump_days[hour % 24]:
        return
    low, high, widths, known = np.inf, -np.inf, 0.0, 0
    for near in range(hour - 1, hour + 2):
        if past.jump_days[near % 24]:
            low, high = min(low, past.jump_low[near % 24]), max(high, past.jump_high[near % 24])
    for other in range(24):
        widths += past.jump_high[other] - past.jump_low[other]
        known += past.jump_days[other] > 0
    set_band(signal, HOURLY, low, high, high - low + widths / known)


@kernel
def take_jumps(signal: Signal) -> tuple[float, float]:
    """The extremes of the hour that has ended."""
    low, high = float(signal.hour_low), float(signal.hour_high)
    signal.hour_low, signal.hour_high = np.inf, -np.inf
    if low > high or signal.unit[HOURLY] == 0:
        return low, high
    room = REACH * signal.unit[HOURLY]
    lowest, highest = signal.low[HOURLY] - room, signal.high[HOURLY] + room
    return min(max(low, lowest), highest), min(max(high, lowest), highest)


@kernel
def learn_jumps(past: Past, hour: int, low: float, high: float) -> None:
    if low <= high:
        place = hour % 24
        days = past.jump_days[place] = min(past.jump_days[place] + 1, MEMORY_DAYS)
        past.jump_low[place] += (low - past.jump_low[place]) / days
        past.jump_high[place] += (high - past.jump_high[place]) / days
