"""The sources that models watch, and muting or retiring them."""

import time
from collections import Counter
from collections.abc import Iterator
from difflib import get_close_matches
from math import inf

from siameseduo.console.api import asks, replies
from siameseduo.console.api.labelling import Labelling
from siameseduo.console.refusal import RefusalError
from siameseduo.console.state.view import View
from siameseduo.events.status import STATES
from siameseduo.learning.method import State
from siameseduo.names import matches
from siameseduo.times import format_time, parse_moment


def search(view: View, ask: asks.FleetSearch) -> replies.Sources:
    models, now = view.chosen(ask.model), time.time()
    named = [
        source
        for model in models
        for source in with_states(view, model, now)
        if ask.source is None or matches(source["name"], ask.source)
    ]
    named.sort(key=lambda source: (source["model"], source["name"]))
    found = [source for source in named if ask.state in (None, source["state"])]
    if ask.order == "attention":
        found.sort(key=lambda source: STATES.index(source["state"]))
    return replies.Sources.model_validate(
        {
            "matching": len(found),
            "states": dict.fromkeys(STATES, 0) | Counter(source["state"] for source in named),
            "glance": "".join(source["state"][0] for source in named) if ask.glance else None,
            "sources": found[ask.offset : ask.offset + ask.limit],
            "mutes": [mute for model in models for mute in mutes_of(view, model, now)],
        }
    )


def mutes_of(view: View, model: str, now: float) -> list[State]:
    return [
        {"model": model, "source": mute.pattern, "labelled_by": mute.by}
        | {"muted_from": format_time(mute.start), "muted_until": format_time(mute.end)}
        for mute in view.mutes(model).all
        if mute.end > now
    ]


def mute(view: View, labelling: Labelling, ask: asks.NewMute) -> replies.Muted:
    now, span = time.time(), dict[str, str | None](muted_until=None)
    matching = len(
        _known(view, ask, now, at_least_one=not (ask.unknown or ask.muted_until is None))
    )
    if ask.muted_until is not None:
        start = parse_moment(ask.muted_from, "muted_from", now) if ask.muted_from else now
        end = parse_moment(ask.muted_until, "muted_until", start)
        if end <= now:
            raise RefusalError(400, f"the mute would have ended already, at {format_time(end)}")
        span = {"muted_from": format_time(start), "muted_until": format_time(end)}
    elif not ask.edit_id and all(m["source"] != ask.source for m in mutes_of(view, ask.model, now)):
        raise RefusalError(404, f"no mute that has yet to end has the pattern {ask.source!r}")
    saved = labelling.send_checked(ask.model_dump(exclude={"unknown"}) | span)
    return replies.Muted.model_validate(saved.model_dump() | {"matching": matching} | span)


def retire(view: View, labelling: Labelling, ask: asks.Retirement) -> replies.Saved:
    if ask.source not in _known(view, ask, time.time(), at_least_one=True):
        raise RefusalError(400, "sources are retired one at a time, by name")
    return labelling.send_checked(ask.model_dump())


def _known(view: View, ask: asks.AboutSource, now: float, at_least_one: bool) -> list[str]:
    names = [source["name"] for source in with_states(view, view.chosen(ask.model)[0], now)]
    if (found := [name for name in names if matches(name, ask.source)]) or not at_least_one:
        return found
    near = "".join(f": did you mean {name!r}?" for name in get_close_matches(ask.source, names, 1))
    raise RefusalError(404, f"model {ask.model!r} watches no source {ask.source!r}{near}")


def with_states(view: View, model: str, now: float) -> Iterator[State]:
    records = view.sources(model)
    for name, (state, since, until) in view.statuses(model, now).items():
        yield {
            "model": model,
            "name": name,
            "state": state,
            "since": None if since is None or since == -inf else format_time(since),
            "until": until and format_time(until),
            "events": [event.id for event in records[name].raised],
        }
