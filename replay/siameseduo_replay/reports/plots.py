"""The classifier's pictures, drawn by matplotlib: learning curves, confusion and encodings."""

import io
import math
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from siameseduo.learning.method import Floats, Integers
from siameseduo_replay.reports.page import Picture, short

# Okabe and Ito's colours, which readers with colour blindness can tell apart.
_COLOURS = ["#8c8c8c", "#e69f00", "#009e73", "#0072b2", "#d55e00", "#cc79a7", "#56b4e9", "#000000"]
_POINTS = 360  # of a curve
_MOST_NUMBERED = 16  # classes, in a confusion matrix


@dataclass(frozen=True)
class Panel:
    """Each line is one row a repeat, over `positions`."""

    title: str
    positions: Integers
    lines: Mapping[str, Floats]
    drifts: Sequence[int] = ()


def sample_positions(readings: int) -> Integers:
    """Where to draw a curve, counting readings from 1."""
    return np.unique(np.linspace(1, readings, _POINTS).round().astype(np.int64))


@contextmanager
def _style() -> Iterator[None]:
    # Names are plain text, and the browser draws them, so matplotlib's font need not have them.
    with matplotlib.rc_context(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        matplotlib.rcParams["text.parse_math"] = False
        matplotlib.rcParams["svg.fonttype"] = "none"
        matplotlib.rcParams["font.size"] = 9
        matplotlib.rcParams["date.converter"] = "concise"
        matplotlib.rcParams["axes.spines.top"] = matplotlib.rcParams["axes.spines.right"] = False
        yield


def _picture(figure: Figure, caption: str) -> Picture:
    svg = io.BytesIO()
    figure.savefig(svg, format="svg", metadata={"Date": None})
    return Picture.of_svg(svg.getvalue(), caption)


def _grid(count: int, columns: int, height: float) -> tuple[Figure, list[Axes]]:
    columns = min(columns, count)
    rows = math.ceil(count / columns)
    figure = Figure((min(11, 4 + 3.5 * columns), 0.5 + height * rows), layout="constrained")
    return figure, [figure.add_subplot(rows, columns, index + 1) for index in range(count)]


def curves(
    panels: Sequence[Panel], caption: str, measure: str = "G-mean", columns: int = 3
) -> Picture:
    """Means, with a band of one standard error. A dashed line is a drift."""
    names = list(dict.fromkeys(name for panel in panels for name in panel.lines))
    palette = _COLOURS if len(names) > 2 else _COLOURS[3:]
    colours = {name: palette[index % len(palette)] for index, name in enumerate(names)}
    with _style():
        figure, grid = _grid(len(panels), columns, 2.3 if len(panels) > columns else 2.8)
        for axes, panel in zip(grid, panels, strict=True):
            for name, repeats in panel.lines.items():
                mean = repeats.mean(axis=0)
                axes.plot(panel.positions, mean, color=colours[name], linewidth=1.3)
                if len(repeats) > 1:
                    error = repeats.std(axis=0, ddof=1) / np.sqrt(len(repeats))
                    band = mean - error, mean + error
                    axes.fill_between(panel.positions, *band, color=colours[name], alpha=0.2, lw=0)
            for drift in panel.drifts:
                axes.axvline(drift, color="#566074", linestyle="--", linewidth=0.7)
            axes.set(title=short(panel.title), xlabel="readings", ylabel=measure)
            axes.set_xlim(0, panel.positions[-1])
            axes.set_ylim(*((-0.02, 1.02) if measure == "G-mean" else (0, None)))
            axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
            axes.grid(axis="y", color="#e4e8ef")
            axes.set_axisbelow(True)
        if len(names) > 1:
            handles = [Line2D([], [], color=colour, linewidth=2.5) for colour in colours.values()]
            across = 5 if max(map(len, names)) < 20 else 2
            labels = list(map(short, names))
            figure.legend(handles, labels, loc="outside upper center", ncols=across, frameon=False)
        return _picture(figure, caption)


def confusion(counts: Integers, classes: Sequence[str], caption: str) -> Picture:
    """Shaded by the share of each true class. The column for no class shows only if it is used."""
    names = [short(name, 24) for name in classes]
    columns = [*names, "(none)"] if counts[:, -1].any() else names
    counts = counts[:, : len(columns)]
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    side = min(9.0, 2.8 + 0.4 * len(names))
    with _style():
        figure = Figure((side + 1.2, side), layout="constrained")
        axes = figure.add_subplot()
        image = axes.imshow(shares, cmap="Blues", vmin=0, vmax=1, interpolation="none")
        figure.colorbar(image, shrink=0.6, label="share of the true class")
        every = math.ceil(len(names) / 50)
        slant = 0 if max(map(len, names)) < 4 else 45
        ticks = range(0, len(columns), every)
        axes.set_xticks(ticks, columns[::every], rotation=slant, ha="right" if slant else "center")
        axes.set_yticks(range(0, len(names), every), names[::every])
        axes.set(xlabel="predicted", ylabel="true")
        for row, column in np.argwhere(counts) if len(names) <= _MOST_NUMBERED else []:
            colour = "white" if shares[row, column] > 0.55 else "#1c2330"
            text = str(counts[row, column])
            axes.text(column, row, text, ha="center", va="center", color=colour, size=8)
        return _picture(figure, caption)


def scatters(panels: Mapping[str, tuple[Floats, Integers, int]], caption: str) -> Picture:
    """For each title: points in the plane, their classes, and how many of the first are ringed."""
    with _style():
        figure, grid = _grid(len(panels), 2, 3.6)
        for axes, (title, (points, labels, ringed)) in zip(grid, panels.items(), strict=True):
            colours = matplotlib.colormaps["tab10"](labels % 10)
            x, y = points.T
            axes.scatter(x[ringed:], y[ringed:], c=colours[ringed:], s=4, linewidths=0)
            axes.scatter(
                x[:ringed], y[:ringed], c="none", s=70, edgecolors=colours[:ringed].tolist()
            )
            axes.set(title=title, xticks=[], yticks=[])
        return _picture(figure, caption)
