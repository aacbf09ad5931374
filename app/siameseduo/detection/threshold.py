"""How much evidence is too much.

Each view has a bar, which keeps a calm source quiet. The score is the highest ratio of evidence to
bar. The threshold on the score is 1, or more if 1 would have raised more than `alarms_per_day`.
"""

import numpy as np

from siameseduo.detection.ranks import ranked
from siameseduo.detection.state import BANDS, DAY, FIRST_VIEW, MEASURES, PEAKS, Floats, Source
from siameseduo.learning.jit import kernel

RECORD_BAR = 0.2  # for one signal: a fifth of its band's width beyond the band
RARE_BAR = 3.0  # at least; healthy signals often leave the bands of what is only rare
BREADTH = 0.35  # chance evidence grows with the number of signals, to about this power
YOUNG_READINGS = 300.0
NOISE_QUANTILE = 0.75
FEWEST_PEAKS = 16
SCORE = BANDS - MEASURES  # the score's place among the peaks


@kernel
def set_bars(source: Source, signals: int, bars: Floats) -> None:
    """`signals` counts those that the reading has. A young source's bars are up to doubled."""
    youth = np.exp(-min(source.age / DAY, source.readings / YOUNG_READINGS))
    scale = signals**BREADTH * (1 + youth)
    for view in range(MEASURES):
        bars[view] = RECORD_BAR * scale
    for view in range(MEASURES, BANDS):
        bars[view] = max(scale, RARE_BAR) + source.noise[view - MEASURES]


@kernel
def score_of(source: Source, evidence: Floats, bars: Floats) -> float:
    score = 0.0
    for view in range(FIRST_VIEW, BANDS):
        score = max(score, evidence[view] / bars[view])
    for place in range(SCORE):
        source.peak[place] = max(source.peak[place], evidence[MEASURES + place])
    source.peak[SCORE] = max(source.peak[SCORE], score)
    return score


@kernel
def learn_peaks(source: Source, alarms_per_day: float) -> None:
    """Take in a block. An event never spans two, so blocks over a level count its alarms."""
    newest = source.peak_count % PEAKS
    source.peak_ages[newest] = source.block_age
    for place in range(SCORE + 1):
        source.peaks[place, newest] = source.peak[place]
        source.peak[place] = 0.0
    source.peak_count += 1
    kept = min(source.peak_count, PEAKS)
    if kept >= FEWEST_PEAKS:
        rank = int(NOISE_QUANTILE * (kept - 1))
        for place in range(SCORE):
            source.noise[place] = ranked(source.peaks[place, :kept], rank)
    days = (source.age - source.peak_ages[:kept].min()) / DAY
    allowed = alarms_per_day * max(days, 1.0)
    source.threshold = 1.0
    if allowed < kept:
        rank = kept - 1 - int(allowed)
        source.threshold = max(1.0, ranked(source.peaks[SCORE, :kept], rank))
