"""A reading's score: the highest ratio of a view's evidence to its bar.

The bars do not fall however calm a source is, and so they keep it quiet.
"""

import numpy as np

from siameseduo.checks.usual.measures import SMOOTHING
from siameseduo.checks.usual.ranks import ranked
from siameseduo.checks.usual.state import (
    BANDS,
    DAY,
    FIRST_VIEW,
    MEASURES,
    PEAKS,
    VALUE,
    Floats,
    Source,
)
from siameseduo.learning.jit import kernel

RECORD_BAR = 0.2  # for one signal: a fifth of its band's width beyond the band
BREADTH = 0.35  # chance evidence grows with the number of signals, to about this power
CHANCE = 2.5  # after n readings, a healthy signal breaks a record at about 2 in n of them
RARE_BAR = 3.0  # at least; healthy signals often leave the bands of what is only rare
NOISE_QUANTILE = 0.75
FEWEST_PEAKS = 16


@kernel
def set_bars(source: Source, signals: int, bars: Floats) -> None:
    """`signals` counts those that the reading has. A young source's bars are up to doubled."""
    scale = signals**BREADTH * (1 + np.exp(-source.age / DAY))
    for view in range(MEASURES):
        # An average has met fewer independent values than there have been readings.
        chances = signals + (SMOOTHING if view > VALUE else 0)
        bars[view] = RECORD_BAR * scale + CHANCE * chances / source.readings
    for view in range(MEASURES, BANDS):
        bars[view] = max(scale, RARE_BAR) + source.noise[view - MEASURES]


@kernel
def score_of(source: Source, evidence: Floats, bars: Floats) -> float:
    score = 0.0
    for view in range(FIRST_VIEW, BANDS):
        score = max(score, evidence[view] / bars[view])
    for place in range(BANDS - MEASURES):
        source.peak[place] = max(source.peak[place], evidence[MEASURES + place])
    source.top_score = max(source.top_score, score)
    return score


@kernel
def learn_noise(source: Source) -> None:
    """Take in a block: how high the evidence of what is only rare commonly peaks."""
    newest = source.peak_count % PEAKS
    source.peak_count += 1
    kept = min(source.peak_count, PEAKS)
    for place in range(BANDS - MEASURES):
        source.peaks[place, newest], source.peak[place] = source.peak[place], 0.0
        if kept >= FEWEST_PEAKS:
            rank = int(NOISE_QUANTILE * (kept - 1))
            source.noise[place] = ranked(source.peaks[place, :kept], rank)
