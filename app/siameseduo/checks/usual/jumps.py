"""The view of sudden moves: how far a signal commonly jumps at this time of day."""

import numpy as np

from siameseduo.checks.usual.bands import set_band
from siameseduo.checks.usual.state import HOURLY, JUMP, Past, Signal
from siameseduo.learning.jit import kernel

MEMORY_DAYS = 7
FEWEST_READINGS = 4  # fewer in an hour show too little of how far a signal jumps


@kernel
def expect_jumps(signal: Signal, past: Past, hour: int) -> None:
    """The band spans this hour's and its neighbours'. The unit adds the mean width of all hours."""
    signal.low[HOURLY], signal.high[HOURLY] = -np.inf, np.inf
    if not past.jump_days[hour % 24] or np.isinf(signal.low[JUMP]):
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
def learn_jumps(signal: Signal, past: Past, hour: int) -> None:
    if signal.hour_count >= FEWEST_READINGS and signal.hour_low <= signal.hour_high:
        place = hour % 24
        days = past.jump_days[place] = min(past.jump_days[place] + 1, MEMORY_DAYS)
        past.jump_low[place] += (signal.hour_low - past.jump_low[place]) / days
        past.jump_high[place] += (signal.hour_high - past.jump_high[place]) / days
    signal.hour_low, signal.hour_high = np.inf, -np.inf


@kernel
def forget_jumps(signal: Signal, past: Past) -> None:
    for hour in range(24):
        past.jump_days[hour], past.jump_low[hour], past.jump_high[hour] = 0, 0.0, 0.0
    signal.low[HOURLY], signal.high[HOURLY] = -np.inf, np.inf
