"""An interval for a mean that holds however often it is looked at.

It is the betting confidence sequence of Waudby-Smith and Ramdas ("Estimating means of bounded
random variables by betting", 2024), with a mixture of fixed bets.
"""

from collections.abc import Sequence

import numpy as np

_MEANS = np.arange(-499, 500)[:, None, None] / 500
_BETS = np.array([0.02, 0.05, 0.1, 0.2, 0.4, 0.6, 0.8])[:, None]  # shares of all that can be lost


def running_interval(values: Sequence[float], chance: float) -> tuple[float, float]:
    """Of values from -1 to 1. The `chance` that it ever misses their mean is shared by its ends.

    >>> running_interval([1] * 6, 0.05), running_interval([1] * 30 + [0] * 300 + [-1] * 5, 0.05)
    ((-0.264, 1.0), (0.022, 0.138))
    """
    distinct, counts = np.unique(np.round(values, 2), return_counts=True)
    gains = distinct - _MEANS
    too_low, too_high = (
        np.logaddexp.reduce((counts * np.log1p(_BETS * stakes)).sum(axis=2), axis=1)
        >= np.log(len(_BETS) * 2 / chance)
        for stakes in (gains / (1 + _MEANS), -gains / (1 - _MEANS))
    )
    means = _MEANS.ravel()
    # The ends themselves are ruled out, so an end at 0 is a decision.
    return float(means[too_low].max(initial=-1)), float(means[too_high].min(initial=1))
