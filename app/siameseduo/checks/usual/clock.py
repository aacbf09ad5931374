"""A source's own time: its age, its warm-up, and the blocks in which it learns."""

import numpy as np

from siameseduo.checks.usual.state import DAY, HOUR, Source
from siameseduo.learning.jit import kernel

GAP_SECONDS = 1800.0
GAP_STEPS = 4.0
# A fast source is often a machine that runs for less than a day, so it cannot wait for one.
WARM_READINGS = 300
WARM_SECONDS = 300.0
FAST_SECONDS = 1800.0  # in which a fast source sends WARM_READINGS
BLOCK_READINGS = 64
BLOCK_SECONDS = 3600.0
LONGEST_BLOCK = 12 * HOUR
YOUNG_BLOCKS = 8.0  # a young source learns sooner: a block is at most its age over this


@kernel
def is_gap(elapsed: float, step: float) -> bool:
    """Whether readings have been missed or the clock has moved. The first step is never a gap."""
    return elapsed < 0 or (step > 0 and elapsed > max(GAP_SECONDS, GAP_STEPS * step))


@kernel
def next_step(step: float, elapsed: float) -> float:
    """The usual time between readings. It follows a slower pace, but not a single gap."""
    if not elapsed > 0:
        return step
    if step == 0:
        return min(elapsed, HOUR)
    return step + (min(elapsed, max(GAP_SECONDS, GAP_STEPS * step)) - step) / 8


@kernel
def advance(source: Source, time: float) -> None:
    if source.readings:
        elapsed = time - source.time
        step = next_step(source.step, elapsed)
        source.age += step if is_gap(elapsed, source.step or step) else elapsed
        source.step = step
    source.time = time
    source.readings += 1
    source.block_readings += 1
    enough = source.readings > WARM_READINGS and WARM_SECONDS <= source.age <= FAST_SECONDS
    if enough or source.age >= DAY:
        source.warm = 1


@kernel
def block_is_over(source: Source) -> bool:
    """It runs on while readings are unusual, so that the start of a fault is not learned."""
    patience = 1 if np.isnan(source.since) else 2
    length: float = (source.age - source.block_age) / patience
    full: bool = source.block_readings >= patience * BLOCK_READINGS and length >= BLOCK_SECONDS
    return full or length > min(source.age / YOUNG_BLOCKS, LONGEST_BLOCK)


def warm_until(source: Source) -> float | None:
    if source["warm"]:
        return None
    if not source["readings"]:
        return float("inf")
    left = DAY - source["age"]
    if source["step"]:
        readings = WARM_READINGS + 1 - source["readings"]
        soon = max(readings * source["step"], WARM_SECONDS - source["age"])
        if source["age"] + soon <= FAST_SECONDS:
            left = soon
    return float(source["time"] + left)
