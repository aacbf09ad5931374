"""A backtest's results: its problems by day on the terminal, as JSON, and as a page."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import datetime, tzinfo
from itertools import groupby
from math import inf
from pathlib import Path

import numpy as np

from siameseduo.cli.output import indented, shown
from siameseduo.durations import format_duration
from siameseduo.events.kept import KeptEvent
from siameseduo.events.problems import Problem
from siameseduo.times import format_time
from siameseduo_replay.backtest.run import NIGHT_FROM, NIGHT_UNTIL, Backtest, is_night
from siameseduo_replay.reports.charts import TimeChart
from siameseduo_replay.reports.incidents import incident_table
from siameseduo_replay.reports.page import (
    Block,
    Code,
    HtmlTable,
    Picture,
    Row,
    Section,
    capped_table,
    write_page,
)
from siameseduo_replay.reports.scores import TITLES, measure_text
from siameseduo_replay.reports.terminal import event_text, print_grid

_LINES_A_DAY, _ON_TIMELINE = 20, 400
_PROBLEMS_CHARTED, _EVENTS_CHARTED, _SIGNALS_CHARTED = 200, 3, 3
_DAY, _MINUTE = "%a %Y-%m-%d", "%Y-%m-%d %H:%M"
_COLOURS = {
    "warm-up": "#c9ced8",
    "incident": "#f3c66b",
    "warning": "#0072b2",
    "critical": "#d55e00",
}
_IN_EVENT = {"open": "#fbe3d5", "expected": "#a9cdeb"}
_JUDGED = "incidents", "caught", "warned", "missed", "false_alarms"


class BacktestReport:
    """A finished backtest, told in the time zone of whoever would be on call."""

    def __init__(self, test: Backtest, zone: tzinfo) -> None:
        self._test, self._zone = test, zone
        self._openings = {event.id: event for event in test.openings}
        self._early = [each for each in test.problems if test.is_of_warm_up(each)]
        self._later = [each for each in test.problems if not test.is_of_warm_up(each)]

    def json(self) -> dict[str, object]:
        test = self._test
        return {
            "events": [event.message() for event in test.openings],
            "problems": [
                _message(each) | {"warm_up": test.is_of_warm_up(each)} for each in test.problems
            ],
            **test.summary(self._zone),
            "noisiest": [
                {"signal": s, "events": n, "rule": rule} for s, n, rule in test.noisiest()
            ],
            "health": [
                {name: getattr(each, name) for name in ("source", "score", "state", "reason")}
                for each in test.health()
            ],
            "judged": test.judged and test.judged.summary() | {"left_out": test.incidents_left_out},
            "left_out": test.past.left_out,
            "unsure": test.past.doubts,
        }

    def print(self) -> None:
        groups = [("In the warm-up", self._early, _MINUTE)] if self._early else []
        for day, problems in groupby(self._later, lambda each: self._clock(each.opened, _DAY)):
            groups.append((day, list(problems), "%H:%M"))
        for title, own, form in groups:
            print(title)
            for problem in own[:_LINES_A_DAY]:
                print(f"  {self._clock(problem.opened, form)}  {shown(_heading(problem))}")
                first = self._openings[_origin_first(problem)[0].event.id]
                print(f"         {shown(event_text(first))}")
            if len(own) > _LINES_A_DAY:
                print(f"  and {len(own) - _LINES_A_DAY:,} more")
        if not self._test.summary(self._zone)["days"]:
            print("The history ends within the warm-up, so it shows little of what would page.")
        elif not groups:
            print("Nothing would have paged.")
        print()
        print_grid(["", ""], self._figures())
        if doubts := self._test.past.doubts:
            print("unsure:", *indented(doubts), sep="\n")

    def write(self, path: Path, subject: str) -> None:
        found, doubts = self._test.judged, self._test.past.doubts
        early: list[Row] = [[self._clock(each.opened), _heading(each)] for each in self._early]
        health: list[Row] = [[each.source, each.state, each.reason] for each in self._test.health()]
        sections = [
            Section("Figures", [HtmlTable(["", ""], self._figures())]),
            Section("Timeline", [self._timeline()]),
            *([Section("Known incidents", [incident_table(found)])] if found else []),
            Section("Pages by day", [self._by_day()]),
            Section("Health at the end", [capped_table(["source", "state", "why"], health, "")]),
            Section("Noisiest signals", list(self._noisiest()) or ["No signal led two events."]),
            Section("Problems", list(self._problems()) or ["There were none."]),
            Section("Warm-up", [capped_table(["opened", "problem"], early, "It had no problems.")]),
            *([Section("How the input was read", doubts)] if doubts else []),
        ]
        lead = "What would have paged, had a worker watched these readings with no labels."
        write_page(path, f"Backtest of {subject}", lead, sections)

    def _clock(self, time: float, form: str = _MINUTE) -> str:
        return datetime.fromtimestamp(time, self._zone).strftime(form)

    def _figures(self) -> list[list[str]]:
        test, summary = self._test, self._test.summary(self._zone)
        rate = summary["pages_a_day"]
        rows = [
            ["sources", f"{summary['sources']:,}"],
            ["readings", f"{summary['readings']:,}"],
            [f"played ({self._zone})", f"{self._clock(test.start)} to {self._clock(test.end)}"],
            [
                f"problems after a warm-up of {format_duration(test.warm_up)}",
                f"{len(self._later):,}",
            ],
            ["pages", f"{summary['pages']:,}"],
            ["pages a day", "the history is too short to tell" if rate is None else f"{rate:,.2f}"],
            [f"pages from {NIGHT_FROM}:00 to {NIGHT_UNTIL}:00", f"{summary['pages_at_night']:,}"],
        ]
        if test.judged:
            for name in (*_JUDGED, "detection_seconds", "lead_seconds"):
                rows.append([TITLES[name], measure_text([test.judged.summary()], name)])
        if test.incidents_left_out:
            rows.append(["incidents outside the watched time", f"{test.incidents_left_out:,}"])
        left_out = test.past.left_out.most_common()
        return rows + [[f"left out: {shown(cause)}", f"{count:,}"] for cause, count in left_out]

    def _timeline(self) -> Picture:
        test, events = self._test, defaultdict[str, list[KeptEvent]](list)
        for kept in (kept for problem in test.problems for kept in problem.events):
            events[kept.event.source].append(kept)
        sources = sorted({*test.spans, *events}, key=lambda name: (-len(events[name]), name))
        chart = TimeChart(test.start, test.end, _COLOURS, self._zone)
        for source in sources[:_ON_TIMELINE]:
            lane, (first, _) = chart.lane(source), test.spans.get(source, (test.start, test.end))
            chart.span(lane, first, first + test.warm_up, _COLOURS["warm-up"])
            for incident in test.judged.incidents if test.judged else ():
                if incident.source == source:
                    chart.span(lane, incident.start, incident.end, _COLOURS["incident"])
            for kept in events[source]:
                chart.span(lane, *_span(kept), _COLOURS[kept.event.severity], between=(0.2, 0.8))
        drawn = f"{min(len(sources), _ON_TIMELINE):,} of {len(sources):,} sources"
        return chart.picture(f"{drawn}, those with the most events first.")

    def _by_day(self) -> Block:
        times = self._test.pages
        days = Counter(self._clock(time, _DAY) for time in times)
        nights = Counter(self._clock(time, _DAY) for time in times if is_night(time, self._zone))
        rows: list[Row] = [[day, str(count), str(nights[day])] for day, count in days.items()]
        return capped_table(["day", "pages", "of those, at night"], rows, "There were none.")

    def _noisiest(self) -> Iterator[Block]:
        for signal, count, rule in self._test.noisiest():
            yield f"{signal} led {count:,} events. If it does not matter, add this to the settings:"
            yield Code(rule)

    def _problems(self) -> Iterator[Block]:
        if (undrawn := len(self._later) - _PROBLEMS_CHARTED) > 0:
            yield f"{undrawn:,} earlier problems are not drawn. --json lists them all."
        for problem in self._later[-_PROBLEMS_CHARTED:]:
            origin = problem.origins[0]
            why = f" The likeliest origin is {origin.source}: {origin.reason}." * bool(
                origin.reason
            )
            yield f"{self._clock(problem.opened)}, {_heading(problem)}.{why}"
            yield from map(self._chart, _origin_first(problem)[:_EVENTS_CHARTED])

    def _chart(self, kept: KeptEvent) -> Block:
        """From the evidence that the event kept, since its readings are gone."""
        event, trend = self._openings[kept.event.id], kept.trend
        caption = f"{event.source}, {event_text(event)}"
        if not (trend and trend.points and trend.names):
            return caption
        (times, values), signals = trend.arrays(), {signal.name: signal for signal in event.signals}
        chart = TimeChart(times[0], times[-1], _IN_EVENT, self._zone)
        for name, column in zip(trend.names[:_SIGNALS_CHARTED], values.T, strict=False):
            band = trend.band_of(signals[name], event.timestamp) if name in signals else []
            lane = chart.lane(name, np.append(column, band))
            chart.span(lane, *_span(kept), _IN_EVENT["open"])
            for start, end, between in zip(times, times[1:], band, strict=False):
                chart.span(lane, start, end, _IN_EVENT["expected"], between)
            chart.line(lane, times, column)
        return chart.picture(caption)


def _span(kept: KeptEvent) -> tuple[float, float]:
    return kept.event.timestamp, inf if kept.closed is None else kept.closed


def _origin_first(problem: Problem) -> list[KeptEvent]:
    ranks = {source: rank for rank, source in enumerate(problem.sources)}
    return sorted(problem.events, key=lambda kept: ranks[kept.event.source])


def _heading(problem: Problem) -> str:
    end = "still open"
    if problem.closed is not None:
        end = f"for {format_duration(problem.closed - problem.opened)}"
    return f"{problem.severity}: {problem.title} ({end})"


def _message(problem: Problem) -> dict[str, object]:
    return {
        "id": problem.id,
        "title": problem.title,
        "severity": problem.severity,
        "opened": format_time(problem.opened),
        "closed": None if problem.closed is None else format_time(problem.closed),
        "sources": problem.sources,
        "events": [kept.event.id for kept in problem.events],
    }
