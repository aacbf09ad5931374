"""The range that a signal is expected to keep to in each hour of the week, for people to see."""

import numpy as np

from siameseduo.checks.usual.schedule import EVENNESS, usual_at
from siameseduo.checks.usual.state import CALM, RARE, RESIDUAL, VALUE, WEEK_HOURS, Past, Signal
from siameseduo.signals.batch import Numbers


def weekly_band(signal: Signal, past: Past) -> Numbers:
    """A low and a high for each hour since the epoch, modulo a week. Infinite while it learns.

    It is the range that an event gives as expected, as it would be worked out at each hour.
    """
    usual = np.tile([usual_at(past, hour) for hour in range(24)], 7)
    last_week = np.where(past["marks"] == CALM, past["means"], np.nan)
    levels = [np.roll(each, step) for each in (usual, last_week) for step in (-1, 0, 1)]
    early, late = np.fmin.reduce(levels), np.fmax.reduce(levels)
    spreads = [np.roll(np.tile(past["spreads"], 7), step) for step in (-1, 0, 1)]
    spread, all_day = np.fmax.reduce([*spreads, late - early]), float(past["spread"])
    width = (spread + EVENNESS * all_day) / ((1 + EVENNESS) * all_day) if all_day else 1.0
    below, above = signal["edges"][RARE, RESIDUAL].clip(0)
    lowest, highest = signal["edges"][RARE, VALUE] * [-1, 1]
    band = np.empty((WEEK_HOURS, 2))
    band[:, 0] = np.fmax(early - below * width, np.fmin(lowest, early))
    band[:, 1] = np.fmin(late + above * width, np.fmax(highest, late))
    return band
