"""Order statistics of short arrays."""

import numpy as np
from numpy.typing import NDArray

from siameseduo.learning.jit import kernel


@kernel
def ranked(values: NDArray[np.float32], rank: int) -> float:
    """The value with `rank` others before it in rising order. Faster than sorting so few."""
    found = -np.inf
    for value in values:
        below = 0
        for other in values:
            below += other < value
        if below <= rank:
            found = max(found, value)
    return found
