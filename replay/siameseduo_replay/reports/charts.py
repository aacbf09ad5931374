"""Charts over time, as plain SVG, so that a page about events needs no plotting library."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, tzinfo
from math import ceil
from xml.etree.ElementTree import Element, SubElement, tostring

import numpy as np

from siameseduo.learning.method import Floats
from siameseduo.times import DAY
from siameseduo_replay.reports.page import Picture, short

_WIDTH, _LEFT, _RIGHT, _LEGEND, _AXIS, _GAP = 1060, 230, 1040, 24, 22, 6  # pixels
_STEPS = (1, 10, 60, 300, 900, 3600, 3 * 3600, 6 * 3600, DAY / 2, DAY, 2 * DAY, 7 * DAY, 28 * DAY)
_MOST_TICKS = 9
_INK, _FAINT = "#1c2330", "#566074"


@dataclass(frozen=True)
class Lane:
    """A horizontal strip of a chart, and the values at its bottom and top."""

    top: float
    height: float
    low: float = 0.0
    high: float = 1.0

    def y(self, value: float) -> float:
        share = (value / 2 - self.low / 2) / ((self.high / 2 - self.low / 2) or 1)
        return self.top + self.height * (1 - min(max(share, 0), 1))


class TimeChart:
    """Lanes that share one axis of time. What is drawn later lies on top.

    >>> chart = TimeChart(0, 3600, legend={"incident": "orange"})
    >>> lane = chart.lane("pump-1")
    >>> chart.span(lane, 600, 900, "orange")
    >>> chart.picture("One incident.").uri[:18]
    'data:image/svg+xml'
    """

    def __init__(
        self, start: float, end: float, legend: Mapping[str, str], zone: tzinfo = UTC
    ) -> None:
        self._zone = zone
        self._start, self._seconds, self._bottom = start, max(end - start, 1.0), float(_LEGEND)
        self._svg = Element("svg", xmlns="http://www.w3.org/2000/svg", style="font:12px sans-serif")
        x = _LEFT
        for name, colour in legend.items():
            self._add("rect", x=x, y=4, width=14, height=10, fill=colour)
            self._add("text", name, x=x + 18, y=13, fill=_FAINT)
            x += 34 + 7 * len(name)

    def lane(self, title: str, values: Sequence[float] | Floats | None = None) -> Lane:
        """Add a lane below the others. With `values` it is tall, and its scale holds them all."""
        if values is None:
            lane = Lane(self._bottom, 14)
        else:
            known = np.asarray(values, float)[np.isfinite(values)]
            low, high = (float(known.min()), float(known.max())) if len(known) else (0.0, 0.0)
            lane = Lane(self._bottom, 76, low, high)
            for value, y in ((high, lane.top + 10), (low, lane.top + lane.height)):
                self._add("text", f"{value:.4g}", x=_LEFT - 6, y=y, text_anchor="end", fill=_FAINT)
        self._add("text", short(title, 32), x=0, y=lane.top + lane.height / 2 + 4, fill=_INK)
        self.span(lane, self._start, self._start + self._seconds, "#f5f6f8")
        self._bottom += lane.height + _GAP
        return lane

    def span(
        self,
        lane: Lane,
        start: float,
        end: float,
        colour: str,
        between: tuple[float, float] | None = None,
    ) -> None:
        """Shade a stretch of time: the lane's whole height, or between two values."""
        bottom, top = map(lane.y, between) if between else (lane.top + lane.height, lane.top)
        x, height = self._x(start), max(bottom - top, 1.5)
        self._add("rect", x=x, y=top, width=max(self._x(end) - x, 2), height=height, fill=colour)

    def line(self, lane: Lane, times: Floats, values: Floats) -> None:
        """Each pixel shows its least and its most, so that no spike falls between two points."""
        times, values = times[np.isfinite(values)], values[np.isfinite(values)]
        if not len(times):
            return
        _, firsts = np.unique((times - self._start) // (self._seconds / _WIDTH), return_index=True)
        extremes = np.minimum.reduceat(values, firsts), np.maximum.reduceat(values, firsts)
        points = " ".join(
            f"{self._x(time):.0f},{lane.y(value):.0f}"
            for time, low, high in zip(times[firsts], *extremes, strict=True)
            for value in sorted({low, high})
        )
        self._add("polyline", points=points, fill="none", stroke=_INK, stroke_width=0.8)

    def picture(self, caption: str) -> Picture:
        for time, text in self._ticks():
            x = self._x(time)
            self._add("line", x1=x, x2=x, y1=self._bottom - _GAP, y2=self._bottom, stroke=_FAINT)
            self._add("text", text, x=x, y=self._bottom + 13, text_anchor="middle", fill=_FAINT)
        self._svg.set("viewBox", f"0 0 {_WIDTH} {self._bottom + _AXIS:.0f}")
        self._svg.set("width", str(_WIDTH))
        return Picture.of_svg(tostring(self._svg), caption)

    def _ticks(self) -> Iterator[tuple[float, str]]:
        least = self._seconds / _MOST_TICKS
        step = next((step for step in _STEPS if step >= least), ceil(least / DAY) * DAY)
        form = "%Y-%m-%d" if step >= DAY else "%d %b %H:%M" if step >= 60 else "%H:%M:%S"
        offset = datetime.fromtimestamp(self._start, self._zone).utcoffset()
        first = self._start + -(self._start + (offset.total_seconds() if offset else 0)) % step
        for time in np.arange(first, self._start + self._seconds, step).tolist():
            yield time, datetime.fromtimestamp(time, self._zone).strftime(form)

    def _x(self, time: float) -> float:
        return _LEFT + (_RIGHT - _LEFT) * min(max((time - self._start) / self._seconds, 0), 1)

    def _add(self, tag: str, text: str | None = None, **attributes: float | str) -> None:
        written = {
            name.replace("_", "-"): value if isinstance(value, str) else f"{value:.1f}"
            for name, value in attributes.items()
        }
        SubElement(self._svg, tag, written).text = text
