"""Problems, and what people say of one or of a single event."""

from siameseduo.console.api import asks, events, replies, sources
from siameseduo.console.api.labelling import Labelling
from siameseduo.console.refusal import RefusalError
from siameseduo.console.state.view import View
from siameseduo.events.kept import KEPT, KeptEvent
from siameseduo.events.lifecycle import ACCEPTABLE, check_acceptable
from siameseduo.events.problems import Problem
from siameseduo.events.severity import rank
from siameseduo.learning.method import State
from siameseduo.model.changes.problems import acceptable, regrouped
from siameseduo.names import matches


def search(view: View, ask: asks.ProblemSearch) -> replies.Problems:
    found = [
        problem
        for model in view.chosen(ask.model)
        for problem in view.problems(model).values()
        if _fits(problem, ask)
    ]
    found.sort(key=lambda problem: (problem.closed is not None, -problem.opened))
    still_open = [problem for problem in found if problem.closed is None]
    if ask.order == "attention":
        found[: len(still_open)] = sorted(still_open, key=_urgency, reverse=True)
    page = map(events.problem_listed, found[ask.offset : ask.offset + ask.limit])
    shown = (each | {"sources": each["sources"][: ask.most_sources]} for each in page)
    return replies.Problems.model_validate(
        {"matching": len(found), "open": len(still_open), "problems": list(shown)}
    )


def _fits(problem: Problem, ask: asks.ProblemSearch) -> bool:
    own = problem.events
    texts = (text for kept in own for text in events.texts_of(kept))
    return (
        (problem.closed is None or not ask.open)
        and (not (ask.since or ask.until) or ask.overlaps(problem.since, problem.closed))
        and (ask.severity is None or ask.severity == problem.severity)
        and (ask.verdict is None or ask.verdict in (kept.verdict or "none" for kept in own))
        and (ask.source is None or any(matches(kept.event.source, ask.source) for kept in own))
        and (not ask.search or ask.finds(problem.id, *texts))
    )


def _urgency(problem: Problem) -> tuple[bool, int]:
    return any(kept.needs_attention for kept in problem.events), rank(problem.severity)


def show(view: View, ask: asks.AboutEvent) -> replies.WholeProblem:
    problem = find(view, ask.model, ask.id)
    places = {source: place for place, source in enumerate(problem.sources)}
    ordered = sorted(problem.events, key=lambda kept: places[kept.event.source])
    more = {
        "origins": list(map(events.origin_listed, problem.origins)),
        "events": [events.listed(view, kept) for kept in ordered],
        "changes": [sources.change_listed(_model(problem), each) for each in problem.changes],
        "can_accept": any(k.closed is None and k.event.type in ACCEPTABLE for k in ordered),
    }
    return replies.WholeProblem.model_validate(events.problem_listed(problem) | more)


def review(view: View, labelling: Labelling, ask: asks.NewReview) -> replies.Saved:
    found = _event_or_problem(view, ask)
    whole = [found] if isinstance(found, KeptEvent) else found.events
    parts = (view.follower.part(_model(found), KEPT, kept.event.id) for kept in whole)
    if ask.label and ask.verdict == "real" and any(kept and kept.examples for kept in parts):
        labelling.check_class(_model(found), ask.label)
    return labelling.send_checked(_message(ask, found))


def acknowledge(view: View, labelling: Labelling, ask: asks.NewAcknowledgement) -> replies.Saved:
    return labelling.send_checked(_message(ask, _event_or_problem(view, ask)))


def accept(view: View, labelling: Labelling, ask: asks.NewAcceptance) -> replies.Saved:
    found, note = _event_or_problem(view, ask), None
    # An edit that is sent again has closed its events already. Its receipt says what came of it.
    if not labelling.has_taken(_model(found), ask.edit_id):
        if isinstance(found, KeptEvent):
            check_acceptable(found)
        else:
            _, note = acceptable(found)
    return labelling.send_checked(_message(ask, found)).model_copy(update={"note": note})


def regroup(view: View, labelling: Labelling, ask: asks.NewSplit | asks.NewMerge) -> replies.Saved:
    """The reply's id is that of the problem which the events join."""
    problem = find(view, ask.model, ask.problem)
    message, id = ask.model_dump() | {"model": _model(problem), "problem": problem.id}, problem.id
    if not labelling.has_taken(_model(problem), ask.edit_id):
        other = find(view, _model(problem), message["merge"]) if "merge" in message else None
        id, _ = regrouped(problem, message.get("split", ()), other)
    return labelling.send_checked(message).model_copy(update={"id": id})


def _event_or_problem(view: View, ask: asks.AboutEither) -> KeptEvent | Problem:
    if ask.id is None:
        return find(view, ask.model, ask.problem or "")
    for model in view.chosen(ask.model):
        if found := view.follower.part(model, KEPT, ask.id) or view.problems(model).get(ask.id):
            return found
    raise RefusalError(404, f"there is no event {ask.id!r}, or it is no longer kept")


def find(view: View, model: str | None, id: str) -> Problem:
    """By its own id, or that of one of its events."""
    for name in view.chosen(model):
        kept = view.kept(name).get(id)
        if problem := view.problems(name).get(kept.event.problem if kept else id):
            return problem
    raise RefusalError(404, f"there is no problem {id!r}: it was merged, or is no longer kept")


def _model(found: KeptEvent | Problem) -> str:
    return (found if isinstance(found, KeptEvent) else found.events[0]).event.model


def _message(ask: asks.AboutEither, found: KeptEvent | Problem) -> State:
    about = {"event": found.event.id} if isinstance(found, KeptEvent) else {"problem": found.id}
    return ask.model_dump(exclude={"id", "problem"}) | {"model": _model(found)} | about
