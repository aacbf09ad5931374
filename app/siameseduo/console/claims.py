"""Hands out open queries. The model's owner grants each claim, so no two people get the same."""

import time

from siameseduo.console import asks, replies
from siameseduo.console.refusal import RefusalError
from siameseduo.console.view import View
from siameseduo.console.writer import Writer
from siameseduo.learning.method import State
from siameseduo.model.entries.asking import query_of
from siameseduo.model.model import ENTRY
from siameseduo.model.queries.log import Entry

_PATIENCE = 12.0
_CLOCKS_DIFFER = 2.0


def claim(view: View, writer: Writer, ask: asks.NewClaim) -> replies.Claimed:
    """The one already held, or else the best that is free."""
    schema, deadline = view.schema(ask.model), time.monotonic() + _PATIENCE
    lost: set[str] = set()
    while True:
        ranks = {
            id: rank
            for id, rank in view.open_ranks(ask.model).items()
            if rank["expires_at"] > time.time() and ask.id in (None, id)
        }
        wanted = {id: rank for id, rank in ranks.items() if id not in ask.skip}
        free = [
            (_holder(rank) == ask.opened_by, rank.get("value", 0), rank["order"], id)
            for id, rank in wanted.items()
            if _holder(rank) in (None, ask.opened_by) and id not in lost
        ]
        query = None
        if free and schema:
            best = max(free)[-1]
            if (entry := _granted(view, writer, ask, best, ranks[best], deadline)) is None:
                lost.add(best)
                continue
            query = replies.Query.model_validate(query_of(ask.model, schema, entry).message())
        return replies.Claimed(
            query=query, held_by_others=len(wanted) - len(free), skipped=len(ranks) - len(wanted)
        )


def release(view: View, writer: Writer, ask: asks.Release) -> replies.Saved:
    view.heading(ask.model)
    writer.send(ask.model_dump())
    return replies.Saved(id=ask.id)


def _holder(rank: State) -> str | None:
    return rank["opened_by"] if rank.get("held_until", 0) + _CLOCKS_DIFFER > time.time() else None


def _granted(
    view: View, writer: Writer, ask: asks.NewClaim, id: str, before: State, deadline: float
) -> Entry | None:
    """None if someone else was quicker."""
    follower, part = view.follower, ENTRY + id
    writer.send({"id": id, "model": ask.model, "opened_by": ask.opened_by})
    while True:
        seen = follower.packed(ask.model, part)
        state = follower.part(ask.model, part)
        if state is None or state["status"] != "open":
            return None
        rank = state["rank"]
        if (holder := _holder(rank)) and holder != ask.opened_by:
            return None
        # A hold from before proves nothing: its release may be on the way.
        if holder and rank["held_until"] != before.get("held_until"):
            return Entry(**state)
        if not follower.wait_for(
            lambda seen=seen: follower.packed(ask.model, part) is not seen,  # type: ignore[misc]
            deadline - time.monotonic(),
        ):
            raise RefusalError(503, "the worker that trains this model has not answered")
