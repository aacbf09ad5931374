"""Makes signals of a histogram: the percentiles of its latest observations."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from itertools import accumulate
from math import inf, isfinite

from msgspec import Struct

from siameseduo.messages.histograms import PERCENTILES, Histogram

_MOST_BUCKETS = 1000
# The observations that a percentile is taken of, at least: so many that ten lie above it.
_NEEDED = [10 * 100 / (100 - percent) for percent in PERCENTILES]

Percentiles = Sequence[float | None]
_UNKNOWN: Percentiles = [None] * len(PERCENTILES)


class Counted(Struct, array_like=True, gc=False):
    """What is remembered of one histogram of one source.

    A percentile is of the observations since the histogram was last sent. Where those are few, one
    slow request would be the 99th percentile, so earlier ones make up their number.

    >>> counted, bounds = Counted(), [1, 2, inf]
    >>> counted.take(Histogram(bounds, [0, 500, 500]), time=0)
    [None, None, None]
    >>> [round(each, 2) for each in counted.take(Histogram(bounds, [900, 1500, 1500]), time=60)]
    [0.56, 1.5, 1.9]
    >>> [round(each, 2) for each in counted.take(Histogram(bounds, [900, 1500, 1501]), time=120)]
    [0.58, 1.55, 1.91]
    """

    time: float = -inf  # of its last whole set of buckets
    bounds: list[float] = []
    counts: list[float] = []
    pooled_bounds: list[float] = []
    pools: list[list[float]] = []  # for each percentile, the counts that it was last taken of
    # Buckets that come one by one: those of the latest scrape, and the bounds that it should have.
    scraped: float = -inf
    arriving: list[tuple[float, float]] = []
    expected: list[float] = []
    is_steady: bool = False  # the two scrapes before had the same bounds

    def size(self) -> int:
        return len(self.bounds) + len(self.pooled_bounds) + len(self.arriving)

    def take(self, histogram: Histogram, time: float) -> Percentiles:
        """Give the percentiles. They are None if nothing was observed since the last time."""
        bounds, counts = list(histogram.bounds), list(histogram.counts)
        if histogram.start is None:
            return self._pooled(bounds, counts)
        before = _counts_at(bounds, self.bounds, self.counts)
        rises = [count - earlier for count, earlier in zip(counts, before, strict=True)]
        is_next = -inf < self.time < time
        has_restarted = self.time < histogram.start < time or min(rises) < 0
        self.time, self.bounds, self.counts = time, bounds, counts
        return self._pooled(bounds, counts if has_restarted else rises) if is_next else _UNKNOWN

    def take_bucket(self, bound: float, count: float, time: float) -> Percentiles:
        """Give the percentiles at a scrape's last bucket, and an empty list at any other.

        Nothing says how many buckets there are, and a few of them would give other percentiles
        than all. So the percentiles are unknown until two scrapes running have had the same.
        """
        if time != self.scraped:
            bounds = sorted(each for each, _ in self.arriving)
            self.is_steady = bounds == self.expected and inf in bounds
            self.scraped, self.arriving, self.expected = time, [], bounds
        if len(self.arriving) >= _MOST_BUCKETS or any(each == bound for each, _ in self.arriving):
            return []
        self.arriving.append((bound, count))
        if len(self.arriving) == len(self.expected):
            bounds, counts = map(list, zip(*sorted(self.arriving), strict=True))
            if bounds == self.expected and all(map(isfinite, counts)):
                if not (self.is_steady and bounds == self.bounds):
                    self.time = -inf  # these counts are only something to start from
                found = self.take(Histogram(bounds, counts), time)
                if self.is_steady:
                    return found
        # Every row has the signals, so that a row is known to be whole when it is.
        return _UNKNOWN if bound == inf and not self.is_steady else []

    def _pooled(self, bounds: list[float], counts: list[float]) -> Percentiles:
        counts = list(accumulate(counts, max))  # a scrape is not atomic
        if not (counts[-1] > 0 and isfinite(bounds[0])):
            return _UNKNOWN
        every = sorted({*bounds, *self.pooled_bounds})
        if not self.pools or counts[-1] >= _NEEDED[-1] or len(every) > _MOST_BUCKETS:
            every, self.pools = bounds, [counts] * len(PERCENTILES)
        else:
            new, pools = _counts_at(every, bounds, counts), []
            for needed, pool in zip(_NEEDED, self.pools, strict=True):
                share = min(max(needed - new[-1], 0) / pool[-1], 1)
                old = _counts_at(every, self.pooled_bounds, pool)
                pools.append([now + share * then for now, then in zip(new, old, strict=True)])
            self.pools = pools
        self.pooled_bounds = every
        return [percentile(p, every, pool) for p, pool in zip(PERCENTILES, self.pools, strict=True)]


def percentile(percent: float, bounds: Sequence[float], counts: Sequence[float]) -> float:
    """Estimate it as Prometheus's `histogram_quantile` does: evenly within its bucket.

    One that lies past the last finite bound is that bound.

    >>> [percentile(percent, [10, 20, inf], [40, 90, 100]) for percent in (20, 50, 99)]
    [5.0, 12.0, 20]
    """
    place = bisect_left(counts, rank := counts[-1] * percent / 100)
    low, below = (bounds[place - 1], counts[place - 1]) if place else (min(bounds[0], 0), 0)
    share = (rank - below) / (counts[place] - below)
    return low + (bounds[place] - low) * share if bounds[place] < inf else low


def _counts_at(wanted: list[float], bounds: list[float], counts: list[float]) -> list[float]:
    """An exponential histogram's buckets come and go with the values that it has."""
    if wanted == bounds:
        return counts
    return [counts[at - 1] if (at := bisect_right(bounds, each)) else 0.0 for each in wanted]
