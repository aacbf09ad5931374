"""Hands out open queries. The model's owner grants each claim, so no two people get the same."""

import time

from siameseduo.console.api import asks, replies
from siameseduo.console.api.readings import coded
from siameseduo.console.refusal import RefusalError
from siameseduo.console.state.view import View
from siameseduo.console.state.writer import Writer
from siameseduo.model.queries.log import LOGGED, LoggedReading, Rank

_PATIENCE = 12.0
_CLOCKS_DIFFER = 2.0


def claim(view: View, writer: Writer, ask: asks.NewClaim) -> replies.Claimed:
    """The one already held, or else the best that is free."""
    schema, deadline = view.heading(ask.model).schema, time.monotonic() + _PATIENCE
    lost: set[str] = set()
    while True:
        open = {
            id: one
            for id, one in view.open_queries(ask.model).items()
            if one.question and one.question["expires_at"] > time.time() and ask.id in (None, id)
        }
        wanted = [one for id, one in open.items() if id not in ask.skip]
        free = [
            (_holder(one.rank) == ask.opened_by, one.rank.get("value", 0), one.order, one.id)
            for one in wanted
            if _holder(one.rank) in (None, ask.opened_by) and one.id not in lost
        ]
        query = None
        if free and schema:
            best = max(free)[-1]
            if (entry := _granted(view, writer, ask, best, open[best].rank, deadline)) is None:
                lost.add(best)
                continue
            query = replies.Query.model_validate(entry.query(ask.model, schema).message())
            state = view.checkpointed(ask.model, query.source) if schema.states else None
            if state and state.learned:
                words = state.learned.words
                query.words = {name: coded(own) for name, own in words.items() if own}
        return replies.Claimed(
            query=query, held_by_others=len(wanted) - len(free), skipped=len(open) - len(wanted)
        )


def release(view: View, writer: Writer, ask: asks.Release) -> replies.Saved:
    view.heading(ask.model)
    writer.send(ask.model_dump())
    return replies.Saved(id=ask.id)


def _holder(rank: Rank) -> str | None:
    return rank["opened_by"] if rank.get("held_until", 0) + _CLOCKS_DIFFER > time.time() else None


def _granted(
    view: View, writer: Writer, ask: asks.NewClaim, id: str, before: Rank, deadline: float
) -> LoggedReading | None:
    """None if someone else was quicker."""
    follower, part = view.follower, LOGGED + id
    writer.send({"id": id, "model": ask.model, "opened_by": ask.opened_by})
    while True:
        seen = follower.packed(ask.model, part)
        if (logged := follower.part(ask.model, LOGGED, id)) is None or logged.status != "open":
            return None
        rank = logged.rank
        if (holder := _holder(rank)) and holder != ask.opened_by:
            return None
        # A hold from before proves nothing: its release may be on the way.
        if holder and rank["held_until"] != before.get("held_until"):
            return logged
        if not follower.wait_for(
            lambda seen=seen: follower.packed(ask.model, part) is not seen,  # type: ignore[misc]
            deadline - time.monotonic(),
        ):
            raise RefusalError(503, "the worker that trains this model has not answered")
