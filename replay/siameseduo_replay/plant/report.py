"""The report of a trial: each fault's fate, and a timeline for each source."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from siameseduo_replay.incidents.judge import COUNTED_TYPES
from siameseduo_replay.plant.scores import EventScores, Fault
from siameseduo_replay.plant.trial import Run, Trial
from siameseduo_replay.reports import plots
from siameseduo_replay.reports.events import capped_table, clock, spans
from siameseduo_replay.reports.page import Cell, HtmlTable, Picture, Row, Section, write_page

_SOURCES_SHOWN, _SOURCES_IN_A_PICTURE = 400, 50
_WATCHED, _FAULT, _EVENT, _FALSE, _OTHER = "#e4e8ef", "#f3c66b", "#0072b2", "#d55e00", "#566074"
_UNITS = (("days", 86_400), ("hours", 3600), ("minutes", 60), ("seconds", 1))

Item = TypeVar("Item")


def write_report(
    path: Path,
    subject: str,
    table: tuple[Sequence[str], Sequence[Sequence[str]]],
    trial: Trial,
    runs: Sequence[Run],
    scores: EventScores,
) -> None:
    """`scores` are the first run's."""
    lead = (
        "The readings were played in time order. A fault is caught if an anomaly, fault or"
        " novelty event opens during it; one that opens at any other time is a false alarm."
    )
    if len(runs) > 1:
        lead += " Scores are the mean (deviation) of all repeats; the rest is of the first."
    sections = [Section("Scores", [HtmlTable(*table)]), *_sections(trial, runs[0], scores)]
    write_page(path, f"{subject} on {trial.name}", lead, sections)


def _sections(trial: Trial, run: Run, scores: EventScores) -> list[Section]:
    sources = list(trial.history.rows)
    shown = sources[:_SOURCES_SHOWN]
    timelines = _Timelines(trial, run, scores)
    pictures = [
        timelines.picture(shown[first : first + _SOURCES_IN_A_PICTURE])
        for first in range(0, len(shown), _SOURCES_IN_A_PICTURE)
    ]
    undrawn = len(sources) - len(shown)
    more = [f"{undrawn:,} more sources are not drawn."] if undrawn else []
    faults = capped_table(
        ["source", "fault", "began (UTC)", "first event", "after (s)"],
        [_fault_row(fault) for fault in scores.faults],
        "No range has a fault class.",
    )
    alarms = capped_table(
        ["source", "event", "opened (UTC)"],
        [[e.source, e.label or e.type, clock(e.timestamp)] for e in scores.false_alarms],
        "There were none.",
    )
    return [
        Section("Timelines", [*pictures, *more]),
        Section("Faults", [faults]),
        Section("False alarms", [alarms]),
    ]


def _fault_row(fault: Fault) -> Row:
    order, event = fault.order, fault.caught_by
    outcome = Cell("", verdict="missed", mark="bad")
    if event:
        outcome = Cell(fault.label or event.type, "", "right class" * fault.named, "good")
    wait = "" if fault.seconds is None else f"{fault.seconds:,.0f}"
    return [order.source, order.label, clock(order.start), outcome, wait]


def _by_source(items: Sequence[Item], source: Callable[[Item], str]) -> dict[str, list[Item]]:
    groups = defaultdict(list)
    for item in items:
        groups[source(item)].append(item)
    return groups


class _Timelines:
    """Each source's line starts at its own first reading."""

    def __init__(self, trial: Trial, run: Run, scores: EventScores) -> None:
        history = self._history = trial.history
        self._held_out = trial.held_out
        self._faults = _by_source(scores.faults, lambda fault: fault.order.source)
        self._events = _by_source(run.events, lambda event: event.source)
        self._asked = _by_source(run.trace.queried, history.sources.__getitem__)
        self._false = {event.id for event in scores.false_alarms}
        longest = max(np.ptp(history.times[rows]) for rows in history.rows.values())
        self._unit, self._seconds = next((u for u in _UNITS if longest >= 3 * u[1]), _UNITS[-1])

    def picture(self, sources: Sequence[str]) -> Picture:
        with plots.style():
            figure = Figure((11, 1.1 + 0.3 * len(sources)), layout="constrained")
            axes = figure.add_subplot()
            for line, source in enumerate(sources):
                self._draw(axes, line, source)
            names = [plots.short(s, 28) + " (held out)" * (s in self._held_out) for s in sources]
            axes.set_yticks(range(len(sources)), names)
            axes.set(ylim=(len(sources) - 0.4, -0.6), xlim=(0, None))
            axes.set_xlabel(f"{self._unit} from the source's first reading")
            axes.tick_params(axis="y", length=0)
            legend = [
                Patch(color=_WATCHED, label="healthy"),
                Patch(color=_FAULT, label="fault, by its work order"),
                Line2D([], [], color=_EVENT, linewidth=4, label="event"),
                Line2D([], [], color=_FALSE, linewidth=4, label="false alarm"),
                Line2D([], [], color=_OTHER, linewidth=4, label="silent or frozen"),
                Line2D([], [], color="black", marker="v", ls="", ms=4, label="question"),
            ]
            figure.legend(handles=legend, loc="outside upper center", ncols=6, frameon=False)
            return plots.picture(figure, "An event runs from when it opened to when it closed.")

    def _draw(self, axes: Axes, line: int, source: str) -> None:
        times = self._history.times
        first, last = times[self._history.rows[source][[0, -1]]]

        def at(*moments: float) -> list[float]:
            return list((np.clip(moments, first, last) - first) / self._seconds)

        axes.fill_between(at(first, last), line - 0.4, line + 0.4, color=_WATCHED, lw=0)
        for fault in self._faults[source]:
            span = at(fault.order.start, fault.order.end)
            axes.fill_between(span, line - 0.4, line + 0.4, color=_FAULT, lw=0.6)
        for event, closed in spans(self._events[source], last):
            colour = _EVENT if event.type in COUNTED_TYPES else _OTHER
            colour = _FALSE if event.id in self._false else colour
            span = at(event.timestamp, closed)
            axes.plot(span, [line] * 2, color=colour, lw=4, solid_capstyle="butt")
            axes.plot(span[0], line, color=colour, marker="|", ms=10)
        if asked := self._asked[source]:
            axes.plot(at(*times[asked]), [line - 0.3] * len(asked), "kv", ms=3)
