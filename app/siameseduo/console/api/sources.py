"""The sources that models watch, and what people say of them."""

import time
from collections import Counter
from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from math import inf

from siameseduo.console.api import asks, replies
from siameseduo.console.api.events import signals_of
from siameseduo.console.api.labelling import Labelling
from siameseduo.console.refusal import RefusalError
from siameseduo.console.state.view import View
from siameseduo.events.health import Health
from siameseduo.events.mutes import Mute, StoredMutes
from siameseduo.events.severity import rank
from siameseduo.events.status import STATES
from siameseduo.events.updates import SourceRecord
from siameseduo.learning.method import State
from siameseduo.messages.outputs import Event
from siameseduo.names import matches
from siameseduo.times import format_time, parse_moment

_SIGNALS = 3  # named for each source in a list


def search(view: View, ask: asks.FleetSearch) -> replies.Sources:
    models, now = view.chosen(ask.model), time.time()
    named = [
        (model, health)
        for model in models
        for health in view.health(model, now)
        if (ask.source is None or matches(health.source, ask.source)) and ask.finds(health.source)
    ]
    named.sort(key=lambda pair: (pair[0], pair[1].source))
    found = [pair for pair in named if ask.state in (None, pair[1].state)]
    if ask.order == "attention":
        found.sort(key=lambda pair: (-pair[1].score, STATES.index(pair[1].state)))
    return replies.Sources.model_validate(
        {
            "matching": len(found),
            "states": dict.fromkeys(STATES, 0) | Counter(health.state for _, health in named),
            "glance": "".join(health.state[0] for _, health in named) if ask.glance else None,
            "sources": listed(view, found[ask.offset : ask.offset + ask.limit]),
            "mutes": [mute for model in models for mute in mutes_of(view, model, now)],
            "changes": [change for model in models for change in changes_of(view, model, now)],
        }
    )


def listed(view: View, sources: Sequence[tuple[str, Health]]) -> list[State]:
    """Each is given with its model."""
    models = {model for model, _ in sources}
    records = {model: view.sources(model) for model in models}
    heard = {model: view.latest_times(model) for model in models}
    return [
        _listed(model, each, records[model].get(each.source), heard[model].get(each.source))
        for model, each in sources
    ]


def _listed(model: str, health: Health, record: SourceRecord | None, heard: float | None) -> State:
    since, until = health.since, health.until
    events = sorted(record.events.values() if record else (), key=lambda e: -rank(e.severity))
    troubles = list(map(_trouble, events))
    if unlike := [each.text() for each in health.signals if each.peers]:
        nothing = dict.fromkeys(("event", "severity", "label", "since", "reaches_at"))
        troubles.append(nothing | {"type": "peers", "text": "; ".join(unlike[:_SIGNALS])})
    return {
        "model": model,
        "name": health.source,
        "state": health.state,
        "since": None if since is None or since == -inf else format_time(since),
        "until": until and format_time(until),
        "events": [event.id for event in record.raised] if record else [],
        "score": health.score,
        "reason": health.reason,
        "signals": [signal.name for signal in health.signals[:_SIGNALS]],
        "troubles": troubles,
        "last_reading_at": None if heard is None else format_time(heard),
    }


def _trouble(event: Event) -> State:
    texts = [signal.text() for signal in event.signals] or event.features
    more = [f"and {len(texts) - _SIGNALS} more"] * (len(texts) > _SIGNALS)
    ends = [signal.reaches_at for signal in event.signals if signal.reaches_at is not None]
    return {
        "event": event.id,
        "type": event.type,
        "severity": event.severity,
        "label": event.label,
        "since": format_time(event.since),
        "text": "; ".join([*texts[:_SIGNALS], *more]),
        "reaches_at": format_time(min(ends)) if ends else None,
    }


def mutes_of(view: View, model: str, now: float) -> list[State]:
    return [
        {"model": model, "source": mute.pattern, "labelled_by": mute.by}
        | {"muted_from": format_time(mute.start), "muted_until": format_time(mute.end)}
        for mute in view.mutes(model).all
        if mute.end > now and not mute.is_change
    ]


def changes_of(view: View, model: str, now: float) -> list[State]:
    return [change_listed(model, c) for c in view.mutes(model).all if c.end > now and c.is_change]


def change_listed(model: str, change: Mute) -> State:
    span = {"change_from": format_time(change.start), "change_until": format_time(change.end)}
    return {
        "model": model,
        "source": change.pattern,
        "labelled_by": change.by,
        "note": change.note,
    } | span


def mute(view: View, labelling: Labelling, ask: asks.NewMute) -> replies.Muted:
    return replies.Muted.model_validate(_send_span(view, labelling, ask, "muted"))


def expect_change(view: View, labelling: Labelling, ask: asks.NewChange) -> replies.Announced:
    return replies.Announced.model_validate(_send_span(view, labelling, ask, "change"))


def _send_span(
    view: View, labelling: Labelling, ask: asks.NewMute | asks.NewChange, prefix: str
) -> State:
    """Send a mute or a change, whose fields PREFIX_from and PREFIX_until may be durations."""
    first, last, now = f"{prefix}_from", f"{prefix}_until", time.time()
    given = ask.model_dump(exclude={"unknown"})
    matching = len(_known(view, ask, now, at_least_one=not (ask.unknown or given[last] is None)))
    start = parse_moment(given[first], first, now) if given[first] else now
    end = None if given[last] is None else parse_moment(given[last], last, start)
    span = {first: format_time(start), last: None if end is None else format_time(end)}
    if end is None and not ask.edit_id:  # try it here, since nobody waits to hear of a refusal
        (trial := StoredMutes()).put("", view.mutes(ask.model))
        trial.end(ask.source, start, now, is_change=prefix == "change")
    return labelling.send_checked(given | span).model_dump() | {"matching": matching} | span


def ignore(view: View, labelling: Labelling, ask: asks.NewIgnoring) -> replies.Saved:
    """A mistyped name is refused, or it would seem to be ignored and go on paging."""
    if (record := view.sources(view.chosen(ask.model)[0]).get(ask.source)) is None:
        raise RefusalError(404, f"model {ask.model!r} watches no source {ask.source!r}")
    events = (kept.event for kept in view.kept(ask.model).values())
    named = {name for event in events if event.source == ask.source for name in signals_of(event)}
    state = view.checkpointed(ask.model, ask.source)
    named |= set(filter(None, state.learned.names)) if state and state.learned else set()
    if ask.ignored and ask.signal not in named:
        near = _nearest(ask.signal, named)
        raise RefusalError(404, f"source {ask.source!r} has no signal {ask.signal!r}{near}")
    if not (ask.ignored or ask.edit_id or ask.signal in record.ignored):
        raise RefusalError(404, f"source {ask.source!r} has no ignored signal {ask.signal!r}")
    return labelling.send_checked(ask.model_dump())


def retire(view: View, labelling: Labelling, ask: asks.Retirement) -> replies.Saved:
    if ask.source not in _known(view, ask, time.time(), at_least_one=True):
        raise RefusalError(400, "sources are retired one at a time, by name")
    return labelling.send_checked(ask.model_dump())


def _known(view: View, ask: asks.AboutSource, now: float, at_least_one: bool) -> list[str]:
    names = list(view.statuses(view.chosen(ask.model)[0], now))
    if (found := [name for name in names if matches(name, ask.source)]) or not at_least_one:
        return found
    near = _nearest(ask.source, names)
    raise RefusalError(404, f"model {ask.model!r} watches no source {ask.source!r}{near}")


def _nearest(name: str, known: Iterable[str]) -> str:
    return "".join(f": did you mean {near!r}?" for near in get_close_matches(name, known, 1))
