"""A batch's times are judged as each reading's would be alone."""

import numpy as np
import pytest

from siameseduo.signals.clock import ON_TIME, SourceClock, admit_in_step
from siameseduo.signals.coded import Coded


@pytest.mark.parametrize("seed", range(20))
def test_a_batch_leaves_the_clocks_and_gives_the_timings_that_single_readings_do(seed):
    rng, count = np.random.default_rng(seed), 600
    names = rng.integers(3, size=count).tolist()
    arrivals = np.cumsum(rng.choice([0, 1, 40, 900], count, p=[0.02, 0.5, 0.47, 0.01])) + 1e9
    times = arrivals + rng.choice([0, -5000, 5000], count, p=[0.98, 0.01, 0.01])
    times[count // 2 :] -= rng.choice([0, 7200])
    values = [b"%d" % value for value in rng.integers(2, size=count)]
    alone, together = ([SourceClock() for _ in range(3)] for _ in range(2))
    expected = [
        alone[name].admit(times[row], values[row], arrivals[row]) for row, name in enumerate(names)
    ]

    timings, left = [ON_TIME] * count, 0
    for start in range(0, count, 25):
        rows = slice(start, start + 25)
        clocks = Coded.of(names[rows]).map(together.__getitem__)
        judged = np.ones(len(clocks), bool)
        for at in admit_in_step(clocks, judged, times[rows], values[rows], arrivals[rows]):
            row, left = start + at, left + 1
            timings[row] = clocks[at].admit(times[row], values[row], arrivals[row])
    assert (timings, together) == (expected, alone)
    assert 0 < left < count
