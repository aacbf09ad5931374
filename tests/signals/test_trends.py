"""Which points and signals a trend shows, when it has too many."""

import numpy as np
import pytest

from siameseduo.signals.coded import Coded
from siameseduo.signals.trends import POINTS, SIGNALS, BatchTrends, RecentPoints, Trend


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


@pytest.mark.parametrize("size", [1, 7, 150, 1000])
def test_each_row_has_its_sources_latest_points_whatever_the_batches(size):
    rng, count, step = np.random.default_rng(size), 1000, 4
    names, taken = rng.integers(2, size=count).tolist(), rng.random(count) < 0.9
    times, recent, points = (
        np.arange(count, dtype=float),
        [RecentPoints(), RecentPoints()],
        [[], []],
    )
    for start in range(0, count, size):
        rows = slice(start, start + size)
        owners, values = Coded.of(names[rows]).map(recent.__getitem__), -times[rows]
        starts = np.arange(len(values) + 1)
        trends = BatchTrends(owners, taken[rows], times[rows], values, starts, step * POINTS)
        for at, row in enumerate(range(count)[rows]):
            own = points[names[row]]
            if is_new := taken[row] and not (own and row - own[-1] < step):
                own.append(row)
            shown = np.array(own[-POINTS:], float)
            expected = Trend.of(["flow"], shown, -shown[:, None]) if taken[row] else None
            assert trends.at(at, ["flow"]) == expected
            assert (at in trends.full) == (is_new and len(own) % POINTS == 0)
    assert [len(each.points) for each in recent] == [POINTS, POINTS]


def test_a_long_trend_keeps_its_start_and_its_end_and_thins_what_crowds():
    def trend(times):
        return Trend.of(["flow"], times, np.zeros((len(times), 1)))

    crowded, spread = np.arange(150), 1000 + 100 * np.arange(100)
    times = trend(crowded).extended(trend(spread)).arrays()[0].tolist()
    assert (len(times), times[:60], times[-100:]) == (180, [*range(60)], spread.tolist())
