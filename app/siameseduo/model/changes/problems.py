"""Shares a change to a whole problem out among its events."""

import logging
from collections.abc import Sequence
from dataclasses import replace

from siameseduo.errors import InputError
from siameseduo.events.grouping import problem_of
from siameseduo.events.kept import KeptEvent
from siameseduo.events.lifecycle import check_acceptable
from siameseduo.events.problems import Problem
from siameseduo.messages.labels import Change
from siameseduo.messages.reviews import Acceptance, Acknowledgement, Move, Regrouping, Review
from siameseduo.model.model import Model

log = logging.getLogger(__name__)


def shares_of(model: Model, change: Change) -> Sequence[Change]:
    """A change for each event of the problem that this names, or else just this one.

    Only the first can be refused, so a refusal changes nothing.
    """
    if isinstance(change, Regrouping):
        other = _problem(model, change.merge) if change.merge else None
        into, ids = regrouped(_problem(model, change.problem), change.split, other)
        return [Move(id, model.name, into, change.by, change.given_at) for id in ids]
    if not isinstance(change, Review | Acknowledgement | Acceptance):
        return [change]
    if change.problem is None and (
        change.event in model.kept.items or not model.problem(change.event)
    ):
        return [change]
    problem = _problem(model, change.event)
    events, whole = problem.events, replace(change, problem=problem.id)
    if isinstance(whole, Review):
        events = [e for e in events if not (e.review and e.review.time > whole.given_at)] or events
        teachers = _teachers(problem, events)
        events = sorted(events, key=lambda kept: kept.event.id not in teachers)
        return [replace(whole, event=e.event.id, teaches=e.event.id in teachers) for e in events]
    if isinstance(whole, Acceptance):
        events, skipped = acceptable(problem)
        if skipped:
            log.warning("problem %s: %s", problem.id, skipped)
    else:
        events = [kept for kept in events if kept.closed is None] or events
    return [replace(whole, event=kept.event.id) for kept in events]


def acceptable(problem: Problem) -> tuple[list[KeptEvent], str | None]:
    """Its open events that can be accepted, and what is to be said of any that cannot."""
    events, causes = [], []
    for kept in (each for each in problem.events if each.closed is None):
        try:
            check_acceptable(kept)
            events.append(kept)
        except InputError as error:
            causes.append(str(error))
    if not events:
        raise InputError(next(iter(causes), f"problem {problem.id!r} has closed already"))
    why = "; ".join(dict.fromkeys(causes))
    return events, f"left {len(causes)} of its events open, since {why}" if causes else None


def regrouped(
    problem: Problem, split: Sequence[str], merge: Problem | None
) -> tuple[str, list[str]]:
    """The problem that some events are to join, and their ids. A source stands for its events."""
    if merge:
        if merge.id == problem.id:
            raise InputError("those are one problem already")
        return problem.id, [kept.event.id for kept in merge.events]
    names = {kept.event.id: {kept.event.id, kept.event.source} for kept in problem.events}
    if unknown := set(split).difference(*names.values()):
        raise InputError(f"problem {problem.id!r} has no event or source {min(unknown)!r}")
    events = sorted(id for id, own in names.items() if not own.isdisjoint(split))
    if len(events) == len(names):
        raise InputError("a split must leave the problem at least one event")
    return problem_of(f"{events[0]} split from {problem.id}"), events


def _teachers(problem: Problem, events: Sequence[KeptEvent]) -> set[str]:
    """The event with the most readings to teach, and the anomaly that is nearest the origin.

    The other sources' anomalies may be only effects, which any fault upstream would have.
    """
    places = {source: place for place, source in enumerate(problem.sources)}
    nearest = sorted(events, key=lambda kept: places.get(kept.event.source, len(places)))
    anomalies = [kept for kept in nearest if kept.deviations]
    richest = max(events, key=lambda kept: len(kept.examples))
    return {kept.event.id for kept in [*anomalies[:1], *[richest] * bool(richest.examples)]}


def _problem(model: Model, id: str) -> Problem:
    if (problem := model.problem(id)) is None:
        raise InputError(f"model {model.name!r} keeps no problem {id!r}")
    return problem
