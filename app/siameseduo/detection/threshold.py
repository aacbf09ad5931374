"""How much evidence is too much.

Each view has a bar: a floor that keeps a calm source quiet, plus the height at which that view
commonly peaks on this source. The score is the highest ratio of evidence to bar. The threshold on
the score is 1, or more if 1 would have raised more than `alarms_per_day`.
"""

import numpy as np

from siameseduo.detection.ranks import ranked
from siameseduo.detection.state import DAY, MEASURES, PEAKS, VIEWS, Floats, Source
from siameseduo.learning.jit import kernel

RECORD_FLOOR = 0.16
RARE_FLOOR = 1.0
BREADTH = 0.35  # chance evidence grows with the number of signals, to about this power
YOUTH = 1.0  # how much higher the floors start; a young source has much left to see
NOISE_QUANTILE = 0.75
NOISE_WEIGHT = 1.25
FEWEST_PEAKS = 16


@kernel
def set_bars(source: Source, signals: int, bars: Floats) -> None:
    """`signals` counts those that the reading has."""
    scale = max(signals, 1) ** BREADTH * (1 + YOUTH * np.exp(-source.age / DAY))
    for view in range(VIEWS):
        floor = RECORD_FLOOR if view < MEASURES else RARE_FLOOR
        bars[view] = scale * floor + NOISE_WEIGHT * source.noise[view]


@kernel
def score_of(source: Source, evidence: Floats, bars: Floats) -> float:
    score = 0.0
    for view in range(VIEWS):
        source.peak[view] = max(source.peak[view], evidence[view])
        score = max(score, evidence[view] / bars[view])
    source.peak[VIEWS] = max(source.peak[VIEWS], score)
    return score


@kernel
def learn_peaks(source: Source, alarms_per_day: float) -> None:
    """Take in a block. An event never spans two, so blocks over a level count its alarms."""
    place = source.peak_count % PEAKS
    source.peak_ages[place] = source.block_age
    for view in range(VIEWS + 1):
        source.peaks[view, place] = source.peak[view]
        source.peak[view] = 0.0
    source.peak_count += 1
    kept = min(source.peak_count, PEAKS)
    if kept >= FEWEST_PEAKS:
        for view in range(VIEWS):
            rank = int(NOISE_QUANTILE * (kept - 1))
            source.noise[view] = ranked(source.peaks[view, :kept], rank)
    days = (source.age - source.peak_ages[:kept].min()) / DAY
    allowed = alarms_per_day * max(days, 1.0)
    source.threshold = 1.0
    if allowed < kept:
        rank = kept - 1 - int(allowed)
        source.threshold = max(1.0, ranked(source.peaks[VIEWS, :kept], rank))
