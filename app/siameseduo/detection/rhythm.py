"""What is usual for the hour: the hourly means around it, yesterday and a week ago.

The hours before and after count too, so daylight saving and a job that starts late are usual.
"""

import numpy as np

from siameseduo.detection.state import WEEK_HOURS, Past, Signal
from siameseduo.learning.jit import kernel


@kernel
def expect_hour(signal: Signal, past: Past, hour: int) -> None:
    low, high, usual = np.inf, -np.inf, np.nan
    for back in (24, WEEK_HOURS):
        for offset in (-1, 1, 0):
            mean = past.hour_means[(hour - back + offset) % WEEK_HOURS]
            if not np.isnan(mean):
                low, high = min(low, mean), max(high, mean)
                if offset == 0:
                    usual = mean
    signal.usual, signal.usual_low, signal.usual_high = usual, low, high


@kernel
def learn_hour(signal: Signal, past: Past, hour: int) -> None:
    if signal.hour_count:
        past.hour_means[hour % WEEK_HOURS] = signal.hour_sum / signal.hour_count
    signal.hour_sum, signal.hour_count = 0.0, 0
