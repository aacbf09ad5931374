"""The view of what is rare of late: the range that all but a few of the last blocks kept to."""

import numpy as np

from siameseduo.checks.usual.bands import set_band
from siameseduo.checks.usual.ranks import ranked
from siameseduo.checks.usual.records import has_learned
from siameseduo.checks.usual.state import BLOCKS, RECENT, VALUE, Past, Signal, Source
from siameseduo.learning.jit import kernel

BLOCKS_PER_OUTLIER = 8  # one block in so many may pass each edge
SPREADS = 2.0  # standard deviations that join the unit, for signals that are still between spikes


@kernel
def learn_recent(source: Source, signal: Signal, past: Past, copies: int) -> None:
    """Take in a block, as if it had come `copies` times."""
    for copy in range(copies):
        place = (source.blocks + copy) % BLOCKS
        past.block_lows[place] = signal.block_low[VALUE]
        past.block_highs[place] = signal.block_high[VALUE]
    filled = 0
    for low in past.block_lows:
        filled += low < np.inf
    past.recent_low, past.recent_high = -np.inf, np.inf
    if filled and has_learned(source, past, VALUE):
        outliers = filled // BLOCKS_PER_OUTLIER
        past.recent_low = ranked(past.block_lows, outliers)
        past.recent_high = ranked(past.block_highs, BLOCKS - 1 - outliers)
    set_recent_band(signal, past)


@kernel
def set_recent_band(signal: Signal, past: Past) -> None:
    """It stretches to what is usual for the hour, or every Monday would be rare."""
    low, high = float(past.recent_low), float(past.recent_high)
    if not np.isfinite(low):
        signal.low[RECENT], signal.high[RECENT] = -np.inf, np.inf
        return
    if np.isfinite(signal.usual):
        low, high = min(low, signal.usual_low), max(high, signal.usual_high)
    set_band(signal, RECENT, low, high, high - low + SPREADS * np.sqrt(signal.variance))
