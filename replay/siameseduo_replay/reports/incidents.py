"""The page of a trial: a timeline of the fleet, each source's signals, each incident's fate."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from siameseduo.durations import format_duration
from siameseduo.messages.outputs import Event
from siameseduo_replay.datasets.incidents import Incident, Trial
from siameseduo_replay.judge.events import Alarm, Judgement, Rules, alarms_in, judge_trial
from siameseduo_replay.judge.predictions import Trace
from siameseduo_replay.reports.charts import Lane, TimeChart
from siameseduo_replay.reports.page import (
    Block,
    Cell,
    HtmlTable,
    Picture,
    Row,
    Section,
    capped_table,
    write_page,
)
from siameseduo_replay.reports.terminal import clock

_ON_TIMELINE, _DRAWN_WHOLE, _SIGNALS_SHOWN = 400, 100, 3
_COLOURS = {
    "incident": "#f3c66b",
    "event": "#009e73",
    "false alarm": "#d55e00",
    "not scored": "#8c8c8c",
    "question": "#000000",
    "expected": "#a9cdeb",
}


def write_trial(
    path: Path,
    title: str,
    scores: tuple[Sequence[str], Sequence[Sequence[str]]],
    trial: Trial,
    rules: Rules,
    traces: Sequence[Trace],
) -> None:
    lead = (
        "The readings were played in time order. An incident is caught if an event comes within"
        f" {format_duration(rules.margin)} of it; one at any other time is a false alarm."
    )
    if len(traces) > 1:
        lead += " Scores are the mean (deviation) of all repeats; the rest is of the first."
    found, _ = judge_trial(trial, alarms_in(traces[0].events), rules)
    drawing, sources = _Drawing(trial, traces[0], found), list(trial.history.rows)
    false_alarms: list[Row] = [[a.source, clock(a.time), _what(a)] for a in found.false_alarms]
    sections = [
        Section("Scores", [HtmlTable(*scores)]),
        Section(
            "Timeline", [drawing.timeline(sources[:_ON_TIMELINE]), *_rest(sources, _ON_TIMELINE)]
        ),
        Section(
            "Sources",
            [*map(drawing.signals, sources[:_DRAWN_WHOLE]), *_rest(sources, _DRAWN_WHOLE)],
        ),
        Section("Incidents", [incident_table(found)]),
        Section(
            "False alarms",
            [capped_table(["source", "time (UTC)", "event"], false_alarms, "There were none.")],
        ),
    ]
    write_page(path, title, lead, sections)


def incident_table(found: Judgement) -> Block:
    """Each incident's fate, and how long before its end the first warning came."""
    header = ["source", "incident", "began (UTC)", "event", "warning before the end"]
    rows: list[Row] = []
    for each in found.incidents:
        lead = format_duration(found.lead_on(each)) if each in found.warnings else ""
        rows.append([each.source, each.label, clock(each.start), _fate(each, found), lead])
    return capped_table(header, rows, "There are none.")


def _fate(incident: Incident, found: Judgement) -> Cell:
    if incident in found.caught:
        verdict = "caught, with the right class" if found.is_named(incident) else "caught"
        wait = f"after {format_duration(found.wait_for(incident))}"
        return Cell(_what(found.caught[incident][0]), wait, verdict, "good")
    if warning := found.warnings.get(incident):
        return Cell(_what(warning), f"at {clock(warning.time)}", "warned", "good")
    return Cell("", verdict="missed", mark="bad")


def _what(alarm: Alarm) -> str:
    name, signals = alarm.label or alarm.type, ", ".join(alarm.signals[:_SIGNALS_SHOWN])
    return f"{name}: {signals}" if signals else name


def _rest(sources: Sequence[str], drawn: int) -> list[str]:
    return [f"{len(sources) - drawn:,} more are not drawn."] if len(sources) > drawn else []


class _Drawing:
    """Draws one run from the history's readings and from what its events carried."""

    def __init__(self, trial: Trial, trace: Trace, found: Judgement) -> None:
        self._trial, self._history = trial, trial.history
        self._unscored, self._false = set(found.apart), set(found.false_alarms)
        self._events: dict[str, list[Event]] = defaultdict(list)
        for event in trace.events:
            self._events[event.source].append(event)
        self._asked: dict[str, list[float]] = defaultdict(list)
        for row in trace.queried:
            self._asked[trial.history.sources[row]].append(trial.history.times[row])

    def timeline(self, sources: Sequence[str]) -> Picture:
        legend = {name: colour for name, colour in _COLOURS.items() if name != "expected"}
        chart = TimeChart(self._history.times[0], self._history.times[-1], legend)
        for source in sources:
            self._draw_events(chart, chart.lane(source), source)
        return chart.picture("An event runs from when it opened to when it closed. Times are UTC.")

    def signals(self, source: str) -> Picture:
        """The signals that events and incidents name most, and what was expected in each event."""
        history, events = self._history, self._events[source]
        rows = history.rows[source]
        named = Counter(event.signals[0].name for event in events if event.signals)
        named.update(name for each in self._incidents(source) for name in each.signals)
        shown = sorted(history.names, key=lambda name: -named[name])[:_SIGNALS_SHOWN]
        closed = {event.id: event.timestamp for event in events if event.kind == "closed"}
        times = history.times[rows]
        chart = TimeChart(times[0], times[-1], _COLOURS)
        self._draw_events(chart, chart.lane(source), source)
        for name in shown:
            values = history.features[rows, history.names.index(name)]
            seen = [
                (e, s) for e in events if e.kind != "closed" for s in e.signals if s.name == name
            ]
            if is_total := any(signal.rate for _, signal in seen):
                rises, steps = np.diff(values, prepend=np.nan), np.diff(times, prepend=np.nan)
                values = np.where(rises >= 0, rises, np.nan) / np.where(steps > 0, steps, np.nan)
            lane = chart.lane(name + ", a second" * is_total, values)
            for each in self._incidents(source):
                chart.span(lane, each.start, each.end, _COLOURS["incident"])
            for event, signal in seen:
                if signal.low is not None and signal.high is not None:
                    span = event.since, closed.get(event.id, times[-1])
                    chart.span(lane, *span, _COLOURS["expected"], (signal.low, signal.high))
            chart.line(lane, times, values)
        return chart.picture(f"{source}: {len(shown)} of {len(history.names)} signals.")

    def _incidents(self, source: str) -> list[Incident]:
        return [each for each in self._trial.incidents if each.source == source]

    def _draw_events(self, chart: TimeChart, lane: Lane, source: str) -> None:
        last = self._history.times[self._history.rows[source][-1]]
        for each in self._incidents(source):
            chart.span(lane, each.start, each.end, _COLOURS["incident"])
        for alarm in alarms_in(self._events[source]):
            kind = "false alarm" if alarm in self._false else "event"
            if alarm in self._unscored or not self._trial.is_scored(source, alarm.time):
                kind = "not scored"
            until = min(alarm.until or alarm.time, last)
            chart.span(lane, alarm.time, until, _COLOURS[kind], between=(0.2, 0.7))
        for time in self._asked[source]:
            chart.span(lane, time, time, _COLOURS["question"], between=(0.8, 1))
