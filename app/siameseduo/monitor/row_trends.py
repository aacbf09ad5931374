"""Adds a batch of rows to their sources' trends."""

from bisect import bisect_right
from collections.abc import Sequence

from siameseduo.checks.classifier.reader import Rows
from siameseduo.learning.method import Mask
from siameseduo.monitor.sources import Source
from siameseduo.signals.trends import POINTS, point_bytes, points


class RowTrends:
    """By row, its source's trend as it was then. Few are looked at, so each is cut on demand."""

    def __init__(self, rows: Rows, sources: Sequence[Source], taken: Mask, seconds: float) -> None:
        step, due = seconds / POINTS, list[int]()
        added: dict[Source, list[int]] = {source: [] for source in dict.fromkeys(sources)}
        each = zip(rows.readings, sources, taken.tolist(), strict=True) if step else ()
        for row, (reading, source, is_taken) in enumerate(each):
            if is_taken and not -step < reading.time - source.state.trend_time < step:
                source.state.trend_time = reading.time
                added[source].append(row)
                due.append(row)
        times = [rows.readings[row].time for row in due]
        self._points = dict(zip(due, points(times, rows.matrix[due]), strict=True))
        self._sources, self._added = sources, added
        self._size = point_bytes(rows.matrix.shape[1])
        self._before = {source: source.state.trend for source in added}
        self._cut: dict[tuple[Source, int], bytes] = {}  # so that rows share a trend if they can
        for source, own in added.items():
            if own:
                source.state.trend = self._with(source, len(own))

    def __getitem__(self, row: int) -> bytes:
        source = self._sources[row]
        return self._with(source, bisect_right(self._added[source], row))

    def _with(self, source: Source, count: int) -> bytes:
        """So many of its new points."""
        if not count:
            return self._before[source]
        if (trend := self._cut.get((source, count))) is None:
            new = [self._points[row] for row in self._added[source][max(count - POINTS, 0) : count]]
            before = memoryview(self._before[source])
            kept = before[max(len(before) - (POINTS - len(new)) * self._size, 0) :]
            trend = self._cut[source, count] = b"".join([kept, *new])
        return trend
