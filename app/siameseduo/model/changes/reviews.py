"""What people say of events and sources."""

from dataclasses import replace
from math import inf

from siameseduo.errors import InputError
from siameseduo.events.kept import Action, KeptEvent, Verdict
from siameseduo.events.mutes import Mute
from siameseduo.messages.labels import Label, RangeLabel
from siameseduo.messages.outputs import Event
from siameseduo.messages.reviews import Acknowledgement, NewMute, Review
from siameseduo.model.model import Model

_TIME_TO_UNDO = 300.0  # seconds in which a mute from the console closes no event


def review(model: Model, given: Review) -> list[Label]:
    """Review an event. Gives what the classifier is to learn of it, or to forget."""
    kept, settings = _kept(model, given.event), model.settings
    if kept.review and given.given_at < kept.review.time:
        raise InputError(f"a later review of event {given.event!r} stands")
    given, label = replace(given, label=given.label and _spelling(model, given.label)), None
    if given.verdict == "real":
        label = given.label or (kept.event.label if kept.event.type == "fault" else None)
    elif given.verdict == "false":
        normal = [str(name) for name in settings.normal_classes]
        is_normal = given.label and not settings.is_fault(given.label)
        label = given.label if is_normal else next(iter(normal), None)
    if kept.examples and label and given.teaches:
        model.live.classes.admit(label)  # so that a refused class changes nothing
    had_taught = bool(kept.verdict and kept.review and kept.review.teaches)
    action = Action(
        given.given_at, given.by, given.verdict or "taken back", given.label, given.note
    )
    action.problem, action.teaches = given.problem, given.teaches
    _add(model, kept, action)
    if not given.teaches:
        if not had_taught:
            return []
        label = None
    about = model.name, label, given.given_at
    return [
        Label(f"{given.event}#{number}", *about, features, kept.event.source, time, given.by)
        for number, (time, features) in enumerate(kept.examples)
    ]


def restore_review(
    model: Model, id: str, earlier: Action | None, now: float, by: str | None
) -> list[Label]:
    """The review as it was, with who gave it and when. The event's history shows the undo."""
    kept, given = _kept(model, id), Review(id, model.name, None, None, None, by, now)
    if earlier and earlier.what in ("real", "false"):
        verdict: Verdict = "real" if earlier.what == "real" else "false"
        given = replace(given, verdict=verdict, label=earlier.label, note=earlier.note)
    given = replace(given, teaches=bool(given.verdict and earlier and earlier.teaches))
    labels = review(model, given)
    if given.verdict and earlier:
        kept.review = earlier
        model.kept.put(id, kept)
        return [replace(label, by=earlier.by, labelled_at=earlier.time) for label in labels]
    return labels


def answer_question(model: Model, kept: KeptEvent, label: Label, now: float) -> None:
    """Take an answer about a notice or an event as its review."""
    is_real = label.label is not None and model.settings.is_fault(label.label)
    verdict: Verdict | None = None if label.label is None else "real" if is_real else "false"
    about = label.label if is_real else None, None, label.by, label.given_at
    review(model, Review(kept.event.id, model.name, verdict, *about))
    if logged := model.log.items.get(label.id):
        if logged.status != "labelled":
            model.daily.use(logged, now)
        logged = replace(logged, status="labelled", question=None, by=label.by)
        model.log.add(replace(logged, labelled_at=label.given_at, recorded_at=label.given_at))


def review_by_range(model: Model, given: RangeLabel) -> None:
    span = model.ranges.items[given.id]
    review_within(model, replace(given, label=span.label), span.source, span.start, span.end)


def review_within(
    model: Model, given: Label | RangeLabel, source: str, start: float, end: float
) -> None:
    """A fault's label says that the anomalies of its time were real, and what they were.

    It leaves those that someone has reviewed. Beside a warning, a notice teaches no name.
    """
    id, name = given.id, given.label and _spelling(model, given.label)
    is_fault = name is not None and model.settings.is_fault(name)
    own = [each for each in model.kept.items.values() if each.event.source == source]
    within = {each.event.id for each in own if is_fault and _is_within(each, start, end)}
    has_warning = any(each.event.id in within and not each.is_notice for each in own)
    for kept in own:
        is_its = bool(kept.review and kept.review.range == id)
        # Someone who took this label's review back has had the later word.
        is_overruled = (
            kept.review and not kept.review.range and id in (a.range for a in kept.actions)
        )
        if kept.event.id in within and (is_its or not (kept.verdict or is_overruled)):
            about, teaches = (given.given_at, given.by), not (has_warning and kept.is_notice)
            _add(model, kept, Action(*about, "real", name, range=id, teaches=teaches))
        elif is_its and kept.verdict:
            _add(model, kept, Action(given.given_at, given.by, "taken back", range=id))


def acknowledge(model: Model, given: Acknowledgement) -> None:
    action = Action(given.given_at, given.by, "acknowledged", problem=given.problem)
    _add(model, _kept(model, given.event), action)


def mute(model: Model, given: NewMute) -> None:
    if model.schema is None:
        raise InputError(f"there is no model {model.name!r} yet")
    if given.end is None:
        model.mutes.end(given.source, given.start, given.given_at)
    else:
        closes_at = given.given_at + _TIME_TO_UNDO if given.can_be_undone else 0.0
        new = Mute(given.source, given.start, given.end, given.by, closes_at=closes_at)
        model.mutes.add(new, given.given_at)


def start_afresh(model: Model, source: str, time: float, reason: str) -> list[Event]:
    """Forget a source, after an overhaul or for good. Gives the events that this closes."""
    if source not in model.baselines.items and not model.events.record(source):
        raise InputError(f"source {source!r} has no baseline and no events to reset")
    model.histories.remove(source)
    model.baselines.reset(source, time)
    return model.events.overhaul(source, time, reason)


def _is_within(kept: KeptEvent, start: float, end: float) -> bool:
    """Whether it is an anomaly that opened in the span, or lasted all through it."""
    event, until = kept.event, inf if kept.closed is None else kept.closed
    is_around = event.since <= start and end < until
    return event.type == "anomaly" and (start <= event.timestamp <= end or is_around)


def _spelling(model: Model, name: str) -> str:
    """Names that differ only in case are one, as classes are."""
    name = model.live.classes.spelling(name)
    return next((each for each in model.kept.names if each.casefold() == name.casefold()), name)


def _kept(model: Model, id: str) -> KeptEvent:
    if (kept := model.kept.items.get(id)) is None:
        raise InputError(f"model {model.name!r} keeps no event {id!r}")
    return kept


def _add(model: Model, kept: KeptEvent, action: Action) -> None:
    kept.add(action)
    model.kept.put(kept.event.id, kept)
