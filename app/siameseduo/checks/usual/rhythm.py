"""What is usual for the hour: the hourly means around it on the last two days and a week ago.

The hours before and after count too, so daylight saving and a job that starts late are usual.
"""

import numpy as np

from siameseduo.checks.usual.state import WEEK_HOURS, Past, Signal, Source
from siameseduo.learning.jit import kernel

HOURS_BACK = (48, 24, WEEK_HOURS)  # the last that is known gives the expected value


@kernel
def note_trouble(source: Source, hour: int) -> None:
    source.troubles[hour % WEEK_HOURS] = source.troubled
    source.troubled = source.open


@kernel
def expect_hour(source: Source, signal: Signal, past: Past, hour: int) -> None:
    """An hour with an event says nothing of what is usual. With no other, nothing is expected."""
    low, high, usual = np.inf, -np.inf, np.nan
    for back in HOURS_BACK:
        for offset in (-1, 1, 0):
            place = (hour - back + offset) % WEEK_HOURS
            mean, trusted = past.hour_means[place], not source.troubles[place]
            # Last week's always widens the band, so that only the first weekend is a surprise.
            if not np.isnan(mean) and (trusted or back == WEEK_HOURS):
                low, high = min(low, mean), max(high, mean)
                if offset == 0 and trusted:
                    usual = mean
    signal.usual, signal.usual_low, signal.usual_high = usual, low, high


@kernel
def learn_hour(signal: Signal, past: Past, hour: int) -> None:
    if signal.hour_count:
        past.hour_means[hour % WEEK_HOURS] = signal.hour_sum / signal.hour_count
    signal.hour_sum, signal.hour_count = 0.0, 0


@kernel
def trust_last_day(source: Source) -> None:
    source.troubled = 0
    for back in range(26):
        source.troubles[(int(source.hour) - back) % WEEK_HOURS] = 0
