"""One source over some hours: its signals, events and labels."""

import time
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain

import numpy as np
from confluent_kafka.admin import AdminClient

from siameseduo.checks.classifier.reader import FeatureReader, batches
from siameseduo.checks.drift.check import stored_history
from siameseduo.console.api import asks, events, overview, replies, sources
from siameseduo.console.refusal import RefusalError
from siameseduo.console.state.archive import Archive
from siameseduo.console.state.view import View
from siameseduo.errors import InputError
from siameseduo.kafka.readings.ranges import Wanted, searching
from siameseduo.learning.method import Floats, State
from siameseduo.messages.records import Reading
from siameseduo.names import matches
from siameseduo.settings import Settings
from siameseduo.settings.model import ModelSettings
from siameseduo.signals.intake import Intake
from siameseduo.signals.schema import Schema
from siameseduo.signals.table import FREE, SignalTable
from siameseduo.signals.trends import SIGNALS, Trend
from siameseduo.times import format_time, parse_time

_MARKS, _POINTS = 200, 720
_RECORDS = 300_000  # for each pass of the search, since a person waits


def show(view: View, archive: Archive, ask: asks.SourceSpan) -> replies.WholeSource:
    (start, end), now = _span(view, ask), time.time()
    known = sources.with_states(view, ask.model, now)
    unknown: State = {"model": ask.model, "name": ask.source, "state": "not watched", "events": []}
    source = next((each for each in known if each["name"] == ask.source), unknown)
    past = [
        kept
        for kept in view.kept(ask.model).values()
        if kept.event.source == ask.source
        and (kept.held or not kept.is_notice or kept.closed is None)
        and kept.event.since <= end
        and (kept.closed or end) >= start
    ]
    ranges = [
        (id, item)
        for id, item in view.ranges(ask.model).items()
        if item.source == ask.source and item.label and item.start <= end and item.end >= start
    ]
    wholes = {id for id, _ in ranges} | {kept.event.id for kept in past}
    labels = [
        example
        for held in archive.examples().values()
        if (example := held.example).source == ask.source
        and example.label
        and start <= example.timestamp <= end
        and example.id.rpartition("#")[0] not in wholes
    ]
    past.sort(key=lambda kept: -kept.event.timestamp)
    ranges.sort(key=lambda pair: -pair[1].start)
    labels.sort(key=lambda example: -example.timestamp)
    mutes, changes = (of(view, ask.model, now) for of in (sources.mutes_of, sources.changes_of))
    record = view.sources(ask.model).get(ask.source)
    return replies.WholeSource.model_validate(
        source
        | {
            "start": format_time(start),
            "end": format_time(end),
            "mutes": [mute for mute in mutes if matches(ask.source, mute["source"])],
            "changes": [each for each in changes if matches(ask.source, each["source"])],
            "ignored": record.ignored if record else [],
            "past": [events.listed(view, kept) for kept in past[:_MARKS]],
            "ranges": [overview.range_shown(*pair) for pair in ranges[:_MARKS]],
            "labels": [example.message() for example in labels[:_MARKS]],
            "left_out": sum(len(each[_MARKS:]) for each in (past, ranges, labels)),
        }
    )


def signals(
    settings: Settings, admin: AdminClient, view: View, ask: asks.SignalSearch
) -> replies.Signals:
    """Some of a source's signals: those that its events name, and then the first that it sent."""
    (start, end), schema = _span(view, ask), view.heading(ask.model).schema
    own = [kept for kept in view.kept(ask.model).values() if kept.event.source == ask.source]
    own.sort(key=lambda kept: (kept.closed is not None, -kept.event.timestamp))
    blamed = [name for kept in own for name in events.signals_of(kept.event)]
    seen, times, rows = dict[str, None](), list[float](), [np.empty((0, SIGNALS))]

    def fitting(names: Iterable[str]) -> dict[str, None]:
        return {n: None for n in names if n != FREE and ask.signal.casefold() in n.casefold()}

    def chosen() -> list[str]:
        """Two are left for the others, since a signal that was blamed may not be in the span."""
        return list(dict.fromkeys([*list(fitting(blamed))[: SIGNALS - 2], *seen]))[:SIGNALS]

    with searching(admin, settings, Wanted(ask.model, ask.source, start, end), _RECORDS) as search:
        found = (
            each for each in chain.from_iterable(search.readings()) if start <= each.time <= end
        )
        for names, moments, values in _signal_rows(settings.for_model(ask.model), schema, found):
            seen |= fitting(names)
            times += moments
            rows.append(np.full((len(moments), SIGNALS), np.nan))
            for column, name in enumerate(chosen()):
                if name in names:
                    rows[-1][:, column] = values[:, names.index(name)]
    shown = {name: column for column, name in enumerate(chosen()) if name in seen}
    points = thinned(np.array(times), np.vstack(rows)[:, list(shown.values())]) if shown else None
    return replies.Signals.model_validate(
        {
            "start": format_time(start),
            "end": format_time(end),
            "sampled": search.sampled,
            "trend": Trend.of(list(shown), *points).message() if points else None,
            "more_signals": len(seen) - len(shown),
        }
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


def _signal_rows(
    settings: ModelSettings, schema: Schema | None, readings: Iterable[Reading]
) -> Iterator[tuple[tuple[str, ...], list[float], Floats]]:
    """One source's readings as the checks read them, in batches: names, times and values."""
    reader, intake = (
        FeatureReader(settings, schema),
        Intake(settings, table := SignalTable(), Counter()),
    )
    source = table.add("")
    for batch, is_last in batches(reader.in_order(readings)):
        times, rows = [], []
        for reading in reader.prepared(batch, is_last)[0]:
            with suppress(InputError):  # the worker has made it a dead letter
                rows.append(intake.read(reading.features, source, reading.time))
                times.append(reading.time)
        if rows:
            values = intake.batch([source.slot] * len(rows), times, rows).raw
            yield source.names, times, values.reshape(len(rows), -1)


def thinned(times: Floats, values: Floats, most: int = _POINTS) -> tuple[Floats, Floats]:
    """In time order. Each stretch keeps its lowest and its highest value, so no spike is lost.

    >>> thinned(np.arange(8.0), np.array([[1, 1, 9, 1, 1, 0, 1, 1.0]]).T, 4)[1].ravel().tolist()
    [1.0, 9.0, 0.0, 1.0]
    """
    order = np.argsort(times, kind="stable")
    times, values = times[order], np.where(np.isfinite(values), values, np.nan)[order]
    if len(times) <= most:
        return times, values
    edges = np.linspace(0, len(times), most // 2 + 1).astype(int)
    low, high = (each.reduceat(values, edges[:-1]) for each in (np.fmin, np.fmax))
    falls = (values[edges[:-1]] > values[edges[1:] - 1])[:, None]
    pairs = np.where(falls, np.stack([high, low], 1), np.stack([low, high], 1))
    ends = np.stack([times[edges[:-1]], times[edges[1:] - 1]], 1)
    return ends.ravel(), pairs.reshape(-1, values.shape[1])


def _span(view: View, ask: asks.SourceSpan) -> tuple[float, float]:
    length, record = 3600 * ask.hours, view.sources(view.chosen(ask.model)[0]).get(ask.source)
    if ask.to:
        end = parse_time(ask.to, "to")
    elif record:
        # Readings have come since the checkpoint.
        end = max(record.time, view.latest_time(ask.model, ask.source) or 0) + min(300, length / 10)
    else:
        raise RefusalError(404, f"model {ask.model!r} watches no source {ask.source!r}")
    return end - length, end
