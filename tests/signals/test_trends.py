"""Which signals a trend shows, when it has too many."""

import numpy as np
import pytest

from siameseduo.signals.trends import SIGNALS, Trend


@pytest.mark.parametrize("seed", range(5))
def test_the_signals_that_went_somewhere_are_shown_with_their_own_times_and_values(seed):
    rng = np.random.default_rng(seed)
    names, times = [f"s{place}" for place in range(40)], rng.uniform(1e9, 2e9) + np.arange(60)
    values, moved = rng.normal(size=(60, 40)), np.sort(rng.permutation(40)[:SIGNALS])
    values[30:, moved] += 50
    values[rng.integers(30, size=40), np.arange(40)] = rng.choice([np.nan, np.inf], 40)
    whole = Trend.of(names, times, values)
    whole.rhythms = {name: [(1, 2.0)] for name in names}
    assert whole.narrowed() == whole.only(names[place] for place in moved)


def test_signals_that_never_moved_are_shown_in_their_order():
    names = [f"s{place}" for place in range(20)]
    assert Trend.of(names, [0], np.ones((1, 20))).narrowed().names == names[:SIGNALS]
