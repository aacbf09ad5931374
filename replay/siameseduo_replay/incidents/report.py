"""The report of a trial: each incident's fate, and each source with its expected bands."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from numpy.typing import NDArray

from siameseduo.checks.classifier.reader import FeatureReader
from siameseduo.checks.usual import Detector
from siameseduo.learning.method import Floats, Integers
from siameseduo.messages.outputs import Event
from siameseduo.settings.model import ModelSettings
from siameseduo.setup.warm_up import signals_of
from siameseduo_replay.incidents.judge import COUNTED_TYPES, Alarm, Incident, Judgement
from siameseduo_replay.incidents.trial import IncidentTrial
from siameseduo_replay.reports import plots
from siameseduo_replay.reports.events import capped_table, clock, spans
from siameseduo_replay.reports.page import Cell, HtmlTable, Picture, Row, Section, write_page

_SOURCES_SHOWN, _SIGNALS_SHOWN, _POINTS = 100, 3, 600
_BAND, _VALUE, _INCIDENT = "#cfe3f3", "#1c2330", "#f3c66b"
_EVENT, _FALSE, _UNSCORED = "#009e73", "#d55e00", "#8c8c8c"


def write_report(
    path: Path,
    title: str,
    scores: HtmlTable,
    trial: IncidentTrial,
    settings: ModelSettings,
    events: Sequence[Event],
    found: Judgement,
) -> None:
    lead = (
        "The readings were played in time order, with no labels. An incident is caught if an event"
        " opens within half an hour of it; one that opens at any other time is a false alarm."
    )
    sources = list(trial.history.rows)
    pictures = [_picture(trial, settings, s, events, found) for s in sources[:_SOURCES_SHOWN]]
    undrawn = len(sources) - len(pictures)
    incidents = capped_table(
        ["source", "began (UTC)", "first event's signals", "after (s)"],
        [_incident_row(each, found.caught.get(each)) for each in trial.incidents],
        "None is listed.",
    )
    false_alarms = capped_table(
        ["source", "opened (UTC)", "signals"],
        [[each.source, clock(each.time), _signals(each)] for each in found.false_alarms],
        "There were none.",
    )
    sections = [
        Section("Scores", [scores]),
        Section("Sources", [*pictures, *[f"{undrawn:,} more are not drawn."] * bool(undrawn)]),
        Section("Incidents", [incidents]),
        Section("False alarms", [false_alarms]),
    ]
    write_page(path, title, lead, sections)


def _signals(alarm: Alarm) -> str:
    return ", ".join(alarm.signals[:_SIGNALS_SHOWN]) or alarm.type


def _incident_row(incident: Incident, alarm: Alarm | None) -> Row:
    about: Row = [incident.source, clock(incident.start)]
    if alarm is None:
        return [*about, Cell("", verdict="missed", mark="bad"), ""]
    wait = max(alarm.time - incident.start, 0)
    return [*about, Cell(_signals(alarm), mark="good"), f"{wait:,.0f}"]


def _picture(
    trial: IncidentTrial,
    settings: ModelSettings,
    source: str,
    events: Sequence[Event],
    found: Judgement,
) -> Picture:
    """Events do not carry whole bands, so the source goes through a detector once more."""
    names, times, values = signals_of(trial.history, source, FeatureReader(settings))
    detector = Detector(len(names), settings.alarms_per_day)
    trace = detector.trace(np.full(len(times), detector.add()), times, values)
    own = [event for event in events if event.source == source and event.type in COUNTED_TYPES]
    incidents = [each for each in trial.incidents if each.source == source]
    named = Counter(event.signals[0].name for event in own if event.signals)
    named.update(name for each in incidents for name in each.signals)
    shown = sorted(range(len(names)), key=lambda index: -named[names[index]])[:_SIGNALS_SHOWN]
    false = {alarm.time for alarm in found.false_alarms if alarm.source == source}
    starts = np.unique(times.searchsorted(np.linspace(times[0], times[-1], _POINTS)))
    at = _dates(times[starts])
    with plots.style():
        figure = Figure((11, 1.0 + 1.1 * len(shown)), layout="constrained")
        grid = figure.subplots(len(shown), sharex=True, squeeze=False)[:, 0]
        for axes, index in zip(grid, shown, strict=True):
            for each in incidents:
                axes.axvspan(*_dates([each.start, each.end]), color=_INCIDENT, alpha=0.7, lw=1.5)
            band = _extent(trace.low[:, index], trace.high[:, index], starts)
            axes.fill_between(at, *band, color=_BAND, alpha=0.85, lw=0)
            line = trace.values[:, index]
            axes.fill_between(at, *_extent(line, line, starts), color=_VALUE, lw=0.5)
            axes.set_ylabel(plots.short(names[index], 16))
            axes.margins(x=0)
        top = grid[0].get_xaxis_transform()
        for event, closed in spans(own, times[-1]):
            colour = _FALSE if event.timestamp in false else _EVENT
            colour = colour if trial.is_scored(source, event.timestamp) else _UNSCORED
            span = _dates([event.timestamp, closed])
            style = {"color": colour, "transform": top, "clip_on": False}
            grid[0].plot(span, [1.08] * 2, lw=3, marker="v", markevery=[0], **style)
        legend = [
            Patch(color=_BAND, label="expected"),
            Patch(color=_INCIDENT, label="incident"),
            Line2D([], [], color=_EVENT, marker="v", lw=3, label="event"),
            Line2D([], [], color=_FALSE, marker="v", lw=3, label="false alarm"),
            Line2D([], [], color=_UNSCORED, marker="v", lw=3, label="not scored"),
        ]
        figure.legend(handles=legend, loc="outside upper right", ncols=5, frameon=False)
        figure.suptitle(plots.short(source), x=0.01, ha="left", weight="bold")
        caption = f"{len(shown)} of {len(names)} signals, those named most often. Times are UTC."
        return plots.picture(figure, caption)


def _dates(seconds: Floats | Sequence[float]) -> NDArray[np.datetime64]:
    return np.array(np.asarray(seconds) * 1000, "int64").view("datetime64[ms]")


def _extent(low: Floats, high: Floats, starts: Integers) -> tuple[Floats, Floats]:
    """The least and the most in each stretch, so that no spike falls between two points."""
    return np.fmin.reduceat(low, starts), np.fmax.reduceat(high, starts)
