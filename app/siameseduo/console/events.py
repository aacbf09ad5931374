"""Kept events: finding them, and what people say of them."""

import time

from siameseduo.console import asks, replies
from siameseduo.console.labelling import Labelling
from siameseduo.console.refusal import RefusalError
from siameseduo.console.view import View
from siameseduo.learning.method import State
from siameseduo.monitoring.kept import KEPT, Action, KeptEvent
from siameseduo.names import matches
from siameseduo.times import format_time, parse_moment


def search(view: View, ask: asks.EventSearch) -> replies.Events:
    since = parse_moment(ask.since, "since", time.time(), ago=True) if ask.since else None
    found = [
        kept
        for model in view.chosen(ask.model)
        for kept in view.kept(model).values()
        if ask.status in ("all", kept.status)
        and (since is None or (kept.closed or since) >= since)
        and (ask.source is None or matches(kept.event.source, ask.source))
        and (kept.closed is None or not ask.open)
    ]
    found.sort(key=lambda kept: -kept.event.timestamp)
    shown = (_message(view, kept) for kept in found[ask.offset : ask.offset + ask.limit])
    return replies.Events.model_validate({"matching": len(found), "events": list(shown)})


def show(view: View, ask: asks.AboutEvent) -> replies.WholeEvent:
    kept = _find(view, ask)
    more = {"trend": kept.trend and kept.trend.message(), "actions": map(_action, kept.actions)}
    return replies.WholeEvent.model_validate(_message(view, kept) | more)


def review(view: View, labelling: Labelling, ask: asks.NewReview) -> replies.Saved:
    kept = _find(view, ask)
    model = kept.event.model
    if ask.label and ask.verdict == "real" and kept.examples:
        labelling.check_class(model, ask.label)
    labelling.send_checked(ask.model_dump(exclude={"id"}) | {"model": model, "event": ask.id})
    return replies.Saved(id=ask.id)


def acknowledge(view: View, labelling: Labelling, ask: asks.NewAcknowledgement) -> replies.Saved:
    about = {"model": _find(view, ask).event.model, "event": ask.id}
    labelling.send_checked(about | {"acknowledged_by": ask.acknowledged_by})
    return replies.Saved(id=ask.id)


def _find(view: View, ask: asks.AboutEvent) -> KeptEvent:
    for model in view.chosen(ask.model):
        if kept := view.follower.part(model, KEPT, ask.id):
            return kept
    raise RefusalError(404, f"there is no event {ask.id!r}, or it is no longer kept")


def _message(view: View, kept: KeptEvent) -> State:
    event = kept.event
    like = view.follower.part(event.model, KEPT, kept.like) if kept.like else None
    label = like.name if like and like.name else event.label
    return event.message() | {
        "label": kept.name or label,
        "like": like.event.id if like and like.name else event.like,
        "note": like.review.note if like and like.name and like.review else event.note,
        "status": kept.status,
        "closed_at": None if kept.closed is None else format_time(kept.closed),
        "reason": kept.reason,
        "review": _action(kept.review) if kept.review and kept.verdict else None,
        "acknowledged": _action(first) if (first := kept.acknowledged) else None,
    }


def _action(action: Action) -> State:
    about = {name: getattr(action, name) for name in ("by", "what", "label", "note")}
    return about | {"at": format_time(action.time)}
