"""A source's signals over any time: from Kafka while it has them, and before that as means."""

from collections.abc import Sequence
from difflib import get_close_matches
from math import ceil, floor, isfinite

import numpy as np
from confluent_kafka.admin import AdminClient

from siameseduo.checks.drift.check import Points, SignalHistory, stored_history
from siameseduo.console.api import asks, replies, timeline
from siameseduo.console.api.readings import Found, points_of, read_signals, thinned
from siameseduo.console.api.words import finds
from siameseduo.console.refusal import RefusalError
from siameseduo.console.state.checkpointed import Checkpointed, rises
from siameseduo.console.state.view import View
from siameseduo.errors import InputError
from siameseduo.kafka.readings.ranges import Wanted
from siameseduo.learning.method import Floats
from siameseduo.settings import Settings
from siameseduo.signals import kinds
from siameseduo.signals.trends import SIGNALS
from siameseduo.times import DAY, format_time, format_times

_HOUR = 3600
_LONGEST_READ = 7 * DAY  # over more, the means show as much as the readings would
_BAND_HOLDS = 14 * DAY  # before the source's last reading; longer ago, other things were usual
_PEERS = 6


def chart(
    settings: Settings, admin: AdminClient, view: View, ask: asks.ChartAsk
) -> replies.SourceChart:
    start, end = timeline.span_of(view, ask)
    peers = [] if ask.readings_only else view.peers(ask.model, ask.source)[:_PEERS]
    opened = view.opened(ask.model, [ask.source, *peers])
    known = opened.pop(ask.source, None)
    listed = timeline.signals_by_trouble(view, ask, known, start, end)
    chosen = ask.signals.split("\n") if ask.signals else _fitting(listed, ask.signal)
    histories = {name: known.history(name) for name in chosen[:SIGNALS]} if known else {}
    found = Found(np.empty(0), {}, {}, [], False)
    if end - start <= _LONGEST_READ or not any(each.hours for each in histories.values()):
        wanted, schema = Wanted(ask.model, ask.source, start, end), view.heading(ask.model).schema
        search = None if ask.signals else ask.signal
        found = read_signals(settings, admin, schema, wanted, chosen, search)
    lanes = []
    for name in dict.fromkeys([*histories, *found.columns]):
        lane = _lane(ask.source, name, found, known, start, end)
        if lane.lines:
            lane.lines += _peer_lines(opened, name, start, end)
            lanes.append(lane)
    every = list(dict.fromkeys([*listed, *found.names]))
    fitting = _fitting(every, ask.signal)
    return replies.SourceChart(
        start=format_time(start),
        end=format_time(end),
        lanes=lanes[:SIGNALS],
        sampled=found.sampled,
        signals=len(every),
        matching=len(fitting),
        nearest=[] if fitting else get_close_matches(ask.signal.strip(), every, 3),
    )


def signals(
    settings: Settings, admin: AdminClient, view: View, ask: asks.SignalSearch
) -> replies.Signals:
    """The readings themselves, as they were sent."""
    start, end = timeline.span_of(view, ask)
    known = view.opened(ask.model, [ask.source]).get(ask.source)
    first = _fitting(timeline.signals_by_trouble(view, ask, known, start, end), ask.signal)
    wanted, schema = Wanted(ask.model, ask.source, start, end), view.heading(ask.model).schema
    found, trend = read_signals(settings, admin, schema, wanted, first, ask.signal), None
    if found.columns:
        times, rows = thinned(found.times, np.column_stack(list(found.columns.values())))
        columns = [[each if isfinite(each) else None for each in own] for own in rows.T.tolist()]
        named = dict(zip(found.columns, columns, strict=True))
        trend = replies.Trend(timestamps=format_times(times.tolist()), signals=named)
    return replies.Signals(
        start=format_time(start),
        end=format_time(end),
        sampled=found.sampled,
        trend=trend,
        more_signals=len(_fitting(found.names, ask.signal)) - len(found.columns),
    )


def long_history(view: View, ask: asks.AboutSignal) -> replies.SignalHistory:
    """From the source's checkpoint, so it outlasts the readings."""
    state = view.checkpointed(view.chosen(ask.model)[0], ask.source)
    if not (state and state.learned):
        raise RefusalError(404, f"model {ask.model!r} has no history of a source {ask.source!r}")
    try:
        return replies.SignalHistory(
            **stored_history(ask.source, state.learned, ask.signal)._asdict()
        )
    except InputError as error:
        raise RefusalError(404, str(error)) from None


def means_in(history: SignalHistory, start: float, end: float) -> Points:
    """Hourly means where there are any, and daily levels before them. Each is at its middle."""
    hours = [(time + _HOUR / 2, mean) for time, mean in history.hours]
    first = hours[0][0] if hours else end
    days = [(time + DAY / 2, level) for time, level in history.days if time + DAY <= first]
    within = ((t, v) for t, v in (*days, *hours) if start - _HOUR <= t <= end + _HOUR)
    return [(time, float(f"{value:.7g}")) for time, value in within]


def _fitting(names: Sequence[str], search: str) -> list[str]:
    """One whose whole name is the search comes first."""
    found = (name for name in names if finds(search, [name]))
    return sorted(found, key=lambda name: name.casefold() != search.strip().casefold())


def _lane(
    source: str, name: str, found: Found, known: Checkpointed | None, start: float, end: float
) -> replies.Lane:
    history = known.history(name) if known else SignalHistory([], [], None, False)
    values, points = found.columns.get(name), Points()
    if values is not None:
        is_total = history.rate and not (known and known.has_role(name, kinds.IS_RATE))
        points = points_of(found.times, rises(found.times, values) if is_total else values)
    # The means fill in for readings that have expired, or that were too many to read.
    is_whole = points and not (found.sampled and end - start > DAY / 2)
    means = means_in(history, start, points[0][0] - 2 * _HOUR if is_whole else end)
    lines = [
        replies.Line(source=source, kind="readings", points=points),
        replies.Line(source=source, kind="means", points=means if means[1:] or not points else []),
    ]
    lane = replies.Lane(signal=name, rate=history.rate)
    lane.words = list(enumerate(found.words.get(name, ()))) or None
    lane.lines = [line for line in lines if line.points]
    if end - start > _LONGEST_READ:
        lane.reference = history.reference
    if known and known.state.condition and (band := known.band(name)) is not None:
        last = known.state.condition.last_time
        lane.band = _hourly(band, max(start, last - _BAND_HOLDS), min(end, last + 2 * _HOUR))
    return lane


def _hourly(band: Floats, start: float, end: float) -> list[tuple[float, float, float]]:
    hours = range(floor(start / _HOUR - 0.5), ceil(end / _HOUR + 0.5)) if start < end else ()
    ends = ([float(f"{each:.7g}") for each in band[hour % len(band)]] for hour in hours)
    return [
        ((hour + 0.5) * _HOUR, low, high) for hour, (low, high) in zip(hours, ends, strict=True)
    ]


def _peer_lines(
    peers: dict[str, Checkpointed], name: str, start: float, end: float
) -> list[replies.Line]:
    means = {source: means_in(own.history(name), start, end) for source, own in peers.items()}
    return [replies.Line(source=s, kind="peer", points=own) for s, own in means.items() if own]
