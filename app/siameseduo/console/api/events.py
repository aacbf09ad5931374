"""Kept events and their problems, as lists and pages show them."""

import time
from collections.abc import Iterator, Sequence
from operator import itemgetter

from siameseduo.checks.classifier.naming import likeness
from siameseduo.console.api import asks, replies
from siameseduo.console.refusal import RefusalError
from siameseduo.console.state.view import View
from siameseduo.events.kept import KEPT, Action, KeptEvent, is_comparable
from siameseduo.events.lifecycle import ACCEPTABLE
from siameseduo.events.problems import Origin, Problem
from siameseduo.events.updates import SOURCE
from siameseduo.learning.method import State
from siameseduo.messages.outputs import SEVERITIES, Event, Signal
from siameseduo.model.changes.subjects import joint_version, review_version
from siameseduo.names import matches
from siameseduo.times import format_time

_ALIKE, _NOTICES, _LEADING, _LEAST_LIKENESS = 5, 10, 3, 0.5


def search(view: View, ask: asks.EventSearch) -> replies.Events:
    fitting = [
        kept
        for model in view.chosen(ask.model)
        for kept in view.kept(model).values()
        if ask.overlaps(kept.event.since, kept.closed)
        and (ask.source is None or matches(kept.event.source, ask.source))
        and (kept.closed is None or not ask.open)
        and ask.type in (None, kept.event.type)
        and ask.verdict in (None, kept.verdict or "none")
        and (not ask.name or ask.name.casefold() in (_name(kept) or "").casefold())
        and (not ask.search or ask.finds(*texts_of(kept)))
    ]
    fitting.sort(key=lambda kept: -kept.event.timestamp)
    severities = {None: ("warning", "critical"), "all": SEVERITIES}.get(
        ask.severity, [ask.severity]
    )
    found = [kept for kept in fitting if kept.event.severity in severities]
    notices = [k for k in fitting if k.is_notice and k.closed is None and ask.severity is None]
    if ask.order == "attention":
        found.sort(key=_urgency, reverse=True)
    page = found[ask.offset : ask.offset + ask.limit]
    return replies.Events.model_validate(
        {
            "matching": len(found),
            "open": sum(kept.closed is None for kept in found),
            "events": [listed(view, kept) for kept in page],
            "open_notices": len(notices),
            "notices": [listed(view, kept) for kept in notices[:_NOTICES]],
        }
    )


def _urgency(kept: KeptEvent) -> tuple[bool, bool, int]:
    is_open = kept.closed is None
    return is_open, kept.needs_attention, is_open * SEVERITIES.index(kept.event.severity)


def show(view: View, ask: asks.AboutEvent) -> replies.WholeEvent:
    kept, now = find(view, ask), time.time()
    source, mutes = kept.event.source, view.mutes(kept.event.model).during(now, now)
    muted_until = mutes.last_end(source, now, now) if mutes.cover(source, now) else None
    record, is_acceptable = (
        view.follower.part(kept.event.model, SOURCE, source),
        kept.event.type in ACCEPTABLE,
    )
    more = {
        "trend": kept.trend and kept.trend.message(),
        "bands": {
            each.name: kept.trend.band_of(each, kept.event.timestamp)
            for each in kept.event.signals
            if kept.trend
        },
        "actions": sorted(
            [*map(_action, kept.actions), *_set_aside(view, kept)], key=itemgetter("at")
        ),
        "alike": [listed(view, each) | {"likeness": how} for each, how in _alike(view, kept)],
        "muted_until": muted_until and format_time(muted_until),
        "can_accept": is_acceptable and kept.closed is None,
        "can_ignore": signals_of(kept.event) if is_acceptable else [],
        "ignored": record.ignored if record else [],
    }
    return replies.WholeEvent.model_validate(
        listed(view, kept) | more | _group(kept, view.problems(kept.event.model))
    )


def _set_aside(view: View, kept: KeptEvent) -> Iterator[State]:
    """The mutes and announced changes of its source that have touched it, as actions."""
    event, now = kept.event, time.time()
    end = now if kept.closed is None else kept.closed
    for each in view.mutes(event.model).during(event.since, end).all:
        if matches(event.source, each.pattern):
            note = ": ".join(filter(None, (f"until {format_time(each.end)}", each.note)))
            what = "change announced" if each.is_change else "muted"
            about = {"by": each.by, "what": what, "label": None, "note": note}
            yield about | {"at": format_time(each.start)}


def texts_of(kept: KeptEvent) -> list[str | None]:
    """What a search finds an event by."""
    event, note = kept.event, kept.review.note if kept.review else None
    return [event.id, event.source, event.type, _name(kept), note, *signals_of(event)]


def signals_of(event: Event) -> list[str]:
    return list(dict.fromkeys([*(signal.name for signal in event.signals), *event.features]))


def _alike(view: View, kept: KeptEvent) -> Sequence[tuple[KeptEvent, float | None]]:
    """Anomalies by their deviations. Others by type and class, with the source's own first."""
    event = kept.event
    earlier = [
        each
        for each in view.kept(event.model).values()
        if each.verdict and each.event.type == event.type and each.event.timestamp < event.timestamp
    ]
    earlier.sort(key=lambda each: (each.event.source != event.source, -each.event.timestamp))
    if not is_comparable(kept):
        return [(each, None) for each in earlier if each.event.label == event.label][:_ALIKE]
    likenesses = [round(likeness(kept.deviations, each.deviations), 3) for each in earlier]
    best = sorted(zip(earlier, likenesses, strict=True), key=lambda pair: -pair[1])
    return [(each, how) for each, how in best[:_ALIKE] if how >= _LEAST_LIKENESS]


def find(view: View, ask: asks.AboutEvent) -> KeptEvent:
    for model in view.chosen(ask.model):
        if kept := view.follower.part(model, KEPT, ask.id):
            return kept
    raise RefusalError(404, f"there is no event {ask.id!r}, or it is no longer kept")


def _name(kept: KeptEvent) -> str | None:
    return kept.name or kept.event.label


def listed(view: View, kept: KeptEvent) -> State:
    event = kept.event
    message = event.message()
    for shown, signal in zip(message["signals"], event.signals, strict=True):
        shown["text"] = signal.text()
    return message | {
        "label": _name(kept),
        "version": review_version(kept),
        "held": kept.held if kept.is_notice and kept.held else None,
        "needs_attention": kept.needs_attention,
        "updated_at": None if kept.updated is None else format_time(kept.updated),
        "closed_at": None if kept.closed is None else format_time(kept.closed),
        "reason": kept.reason,
        "review": _action(kept.review) if kept.review and kept.verdict else None,
        "acknowledged": _action(first) if (first := kept.acknowledged) else None,
        "accepted": _action(kept.accepted) if kept.accepted else None,
    }


def _group(kept: KeptEvent, problems: dict[str, Problem]) -> State:
    problem = problems.get(kept.event.problem)
    return {"group": problem_listed(problem) if problem and problem.events[1:] else None}


def problem_listed(problem: Problem) -> State:
    events, first = problem.events, problem.events[0]
    is_agreed = first.verdict and len({(kept.verdict, kept.name) for kept in events}) == 1
    given = [k.acknowledged for k in events if k.closed is None or problem.closed is not None]
    return {
        "id": problem.id,
        "model": first.event.model,
        "title": problem.title,
        "severity": problem.severity,
        "since": format_time(problem.since),
        "closed_at": None if problem.closed is None else format_time(problem.closed),
        "sources": problem.sources,
        "has_origin": problem.has_origin,
        "origin": origin_listed(problem.origins[0], _LEADING),
        "event_count": len(events),
        "needs_attention": any(kept.needs_attention for kept in events),
        "review": _action(first.review) if first.review and is_agreed else None,
        "acknowledged": _action(given[0]) if given[0] and all(given) else None,
        "version": joint_version(map(review_version, events)),
    }


def origin_listed(origin: Origin, signals: int | None = None) -> State:
    """Of a signal that two events name, its bound says the more."""
    by_name: dict[str, Signal] = {}
    for signal in origin.signals:
        if signal.name not in by_name or signal.limit is not None:
            by_name[signal.name] = signal
    texts = [signal.text() for signal in by_name.values()][:signals]
    return {"source": origin.source, "reason": origin.reason, "signals": texts}


def _action(action: Action) -> State:
    about = {name: getattr(action, name) for name in ("by", "what", "label", "note")}
    return about | {"at": format_time(action.time)}
