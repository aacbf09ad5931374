"""The dial. The threshold is 1, or more if 1 would have raised more than `alarms_per_day`."""

import numpy as np

from siameseduo.checks.usual.ranks import ranked
from siameseduo.checks.usual.state import DAY, EXCESSES, Source
from siameseduo.learning.jit import kernel

MEMORY_DAYS = 14.0
MEMORY_ALARMS = 4.0  # a low dial looks back far enough to allow so many


@kernel
def learn_threshold(source: Source, alarms_per_day: float) -> None:
    """Take in a block. An event never spans two, so blocks over a level count its alarms."""
    if source.top_score > 1:
        oldest = np.argmin(source.excess_ages)
        source.excesses[oldest], source.excess_ages[oldest] = source.top_score, source.age
    source.top_score = 0.0
    memory = DAY * max(MEMORY_DAYS, MEMORY_ALARMS / alarms_per_day)
    start = max(source.age - memory, source.excess_ages.min())
    for place in range(EXCESSES):
        if source.excess_ages[place] < start:
            source.excesses[place] = 0.0
    allowed = alarms_per_day * max((source.age - start) / DAY, 1.0)
    source.threshold = 1.0
    if allowed < EXCESSES:
        source.threshold = max(1.0, ranked(source.excesses, EXCESSES - 1 - int(allowed)))
