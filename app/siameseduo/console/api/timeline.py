"""One source over some time: its state, its signals by their trouble, its events and its labels."""

import time

from siameseduo.checks.rules import matched
from siameseduo.console.api import asks, events, overview, replies, sources
from siameseduo.console.refusal import RefusalError
from siameseduo.console.state.archive import Archive
from siameseduo.console.state.checkpointed import Checkpointed
from siameseduo.console.state.view import View
from siameseduo.events.severity import rank
from siameseduo.learning.method import State
from siameseduo.names import matches
from siameseduo.settings import Settings
from siameseduo.settings.rules import RuleSettings
from siameseduo.signals import kinds
from siameseduo.times import format_time, parse_time

_MARKS = 200
_LEADING = 3  # of an event's signals, which come before any other event's further ones


def show(
    settings: Settings, view: View, archive: Archive, ask: asks.SourceSpan
) -> replies.WholeSource:
    (start, end), now = span_of(view, ask), time.time()
    health = next((e for e in view.health(ask.model, now) if e.source == ask.source), None)
    unknown: State = {"model": ask.model, "name": ask.source, "state": "not watched", "events": []}
    source = sources.listed(view, [(ask.model, health)])[0] if health else unknown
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
    record, own = view.sources(ask.model).get(ask.source), settings.for_model(ask.model)
    state = view.checkpointed(ask.model, ask.source)
    names = list(filter(None, state.learned.names)) if state and state.learned else []
    return replies.WholeSource.model_validate(
        source
        | {
            "start": format_time(start),
            "end": format_time(end),
            "mutes": [mute for mute in mutes if matches(ask.source, mute["source"])],
            "changes": [each for each in changes if matches(ask.source, each["source"])],
            "ignored": record.ignored if record else [],
            "rules": [
                r.text() for r in own.rules if matched(RuleSettings(rules=[r]), ask.source, names)
            ],
            "past": [events.listed(view, kept) for kept in past[:_MARKS]],
            "ranges": [overview.range_shown(*pair) for pair in ranges[:_MARKS]],
            "labels": [example.message() for example in labels[:_MARKS]],
            "left_out": sum(len(each[_MARKS:]) for each in (past, ranges, labels)),
        }
    )


def list_signals(view: View, ask: asks.SignalListSearch) -> replies.SignalList:
    known = view.opened(view.chosen(ask.model)[0], [ask.source]).get(ask.source)
    record, troubles = view.sources(ask.model).get(ask.source), _troubles(view, ask)
    names = [name for name in {**troubles, **(known.names if known else {})} if ask.finds(name)]
    ignored = record.ignored if record else []

    def listed(name: str) -> replies.ListedSignal:
        severity, text = troubles.get(name, (None, None))
        has_role = known.has_role if known else lambda name, roles: False
        return replies.ListedSignal(
            name=name,
            severity=severity,
            trouble=text,
            ignored="by a rule"
            if has_role(name, kinds.IGNORED)
            else "here" * (name in ignored) or None,
            is_condition=has_role(name, kinds.CONDITION),
        )

    page = names[ask.offset : ask.offset + ask.limit]
    return replies.SignalList(matching=len(names), signals=list(map(listed, page)))


def signals_by_trouble(
    view: View, ask: asks.SourceSpan, known: Checkpointed | None, start: float, end: float
) -> list[str]:
    """Those in trouble in this span, then those that are now, and then the rest."""
    past = [
        kept.event
        for kept in view.kept(ask.model).values()
        if kept.event.source == ask.source
        and kept.event.since <= end
        and (kept.closed or end) >= start
    ]
    past.sort(key=lambda event: (-rank(event.severity), -event.timestamp))
    still_open = [e for e in past if e.id in _open_ids(view, ask)]
    named = [events.signals_of(event) for event in (*still_open, *past)]
    leading = [name for own in named for name in own[:_LEADING]]
    further = [name for own in named for name in own[_LEADING:]]
    return list(
        dict.fromkeys([*leading, *further, *_troubles(view, ask), *(known.names if known else ())])
    )


def span_of(view: View, ask: asks.SourceSpan) -> tuple[float, float]:
    """With no end given, it ends now, unless the source's last reading would then be far back."""
    length, record = 3600 * ask.hours, view.sources(view.chosen(ask.model)[0]).get(ask.source)
    if ask.to:
        end = parse_time(ask.to, "to")
    elif record:
        last, now = max(record.time, view.latest_time(ask.model, ask.source) or 0), time.time()
        # Readings have come since that was listed.
        end = max(last + min(90, length / 10), now if now - last < length / 2 else last)
    else:
        raise RefusalError(404, f"model {ask.model!r} watches no source {ask.source!r}")
    return end - length, end


def _open_ids(view: View, ask: asks.AboutSource) -> set[str]:
    record = view.sources(ask.model).get(ask.source)
    return {event.id for event in record.events.values()} if record else set()


def _troubles(view: View, ask: asks.AboutSource) -> dict[str, tuple[str | None, str | None]]:
    """The severity and the words of each signal that is in trouble now, the worst first."""
    record = view.sources(ask.model).get(ask.source)
    found: dict[str, tuple[str | None, str | None]] = {}
    for event in sorted(record.events.values() if record else (), key=lambda e: -rank(e.severity)):
        for name in event.features:
            found.setdefault(name, (event.severity, f"{name} is {event.type}"))
        for signal in event.signals:
            found.setdefault(signal.name, (event.severity, signal.text()))
    unlike = view.differences(ask.model).get(ask.source)
    for signal in unlike.signals if unlike else ():
        found.setdefault(signal.name, (None, signal.text()))
    return found
