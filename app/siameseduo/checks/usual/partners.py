"""How signals move together: each is compared with the one that best predicts its hourly means."""

import numpy as np

from siameseduo.checks.usual.measures import SMOOTHING, settled, within_reach
from siameseduo.checks.usual.records import forget_records
from siameseduo.checks.usual.state import (
    MISMATCH,
    NO_PARTNER,
    VALUE,
    WEEK_HOURS,
    Past,
    Pasts,
    Signal,
    Signals,
)
from siameseduo.learning.jit import kernel

FEWEST_HOURS = 20
CLOSE_FIT = 0.95  # the share of a signal's variance that a new partner must explain
LOOSE_FIT = 0.8  # and that an old one must
NEIGHBOURS = 64  # signals on each side that are tried, so that the cost stays linear


@kernel
def fit(past: Past, other: Past) -> tuple[float, float]:
    """The share of the variance of one's hourly means that the other's explain, and the slope."""
    count = sum_x = sum_y = sum_xx = sum_xy = sum_yy = 0.0
    for hour in range(WEEK_HOURS):
        x, y = np.float64(other.hour_means[hour]), np.float64(past.hour_means[hour])
        if not np.isnan(x + y):
            count, sum_x, sum_y = count + 1, sum_x + x, sum_y + y
            sum_xx, sum_xy, sum_yy = sum_xx + x * x, sum_xy + x * y, sum_yy + y * y
    xx, yy = count * sum_xx - sum_x * sum_x, count * sum_yy - sum_y * sum_y
    if count < FEWEST_HOURS or xx <= 1e-9 * count * sum_xx or yy <= 1e-9 * count * sum_yy:
        return 0.0, 0.0
    xy = count * sum_xy - sum_x * sum_y
    return (xy / xx) * (xy / yy), xy / xx


@kernel
def choose_partner(signals: Signals, pasts: Pasts, index: int) -> None:
    """A partner stays while it fits, since the mismatch's records hold only for that one."""
    signal: Signal = signals[index]
    if signal.partner != NO_PARTNER and fit(pasts[index], pasts[signal.partner])[0] >= LOOSE_FIT:
        return
    forget_records(signal, pasts[index], MISMATCH)
    signal.partner, signal.mismatch, best = NO_PARTNER, np.nan, CLOSE_FIT
    for other in range(max(index - NEIGHBOURS, 0), min(index + NEIGHBOURS + 1, len(signals))):
        share, slope = fit(pasts[index], pasts[other])
        if other != index and share > best:
            signal.partner, signal.slope, best = other, slope, share


@kernel
def take_mismatch(signal: Signal, signals: Signals) -> None:
    """Needs every signal's value at this reading."""
    if signal.partner == NO_PARTNER:
        return
    partner: Signal = signals[signal.partner]
    mismatch = signal.measures[VALUE] - signal.slope * partner.measures[VALUE]
    if np.isnan(mismatch):
        return
    if np.isnan(signal.mismatch):
        signal.mismatch = mismatch
    signal.mismatch = settled(signal, MISMATCH, signal.mismatch, mismatch)
    signal.mismatch += (within_reach(signal, MISMATCH, mismatch) - signal.mismatch) / SMOOTHING
    signal.measures[MISMATCH] = signal.mismatch
