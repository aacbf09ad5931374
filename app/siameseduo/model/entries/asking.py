"""From a report's candidates to queries."""

from collections import Counter
from collections.abc import Sequence
from statistics import median

from siameseduo.learning.method import Candidate, Choice
from siameseduo.messages.outputs import Query
from siameseduo.model.model import Model
from siameseduo.model.queries.log import AUDIT, LoggedReading, Question, Rank
from siameseduo.signals.schema import Schema
from siameseduo.times import DAY

_RANKS = 25


def ask(model: Model, schema: Schema, candidates: Sequence[Candidate], now: float) -> list[Query]:
    """The method chooses among them, as far as the budget and the day's places allow."""
    assert model.live.trainer is not None
    model.log.expire_due(now)

    if model.live.trainer.observe(model.totals.readings, candidates):
        model.live.number += 1
    tokens = max(0, min(model.tokens(now), model.settings.max_open_queries - len(model.log.open)))
    settings = model.settings
    is_rationed = settings.detect and settings.questions_per_day is not None
    if is_rationed and not (settings.normal or model.live.classes.taught):
        tokens = 0  # nobody wants classes yet, so the day's questions are for events
    waiting = [logged.features for logged in model.log.open.values()] if tokens else []
    queries = []
    for choice in model.live.trainer.choose(tokens, waiting)[:tokens]:
        if model.log.items.get(choice.candidate.id) is None:
            model.budget.spend(now)
            queries += _open(model, schema, choice, now)
    # One that was displaced at once has not been shown to anyone, and need not be.
    mentions = Counter(query.id for query in queries)
    model.totals.queries -= len(queries) - len(mentions)
    return [query for query in queries if mentions[query.id] == 1]


def _open(model: Model, schema: Schema, choice: Choice, now: float) -> list[Query]:
    """The new query, if it gets a place, after the withdrawal of any that it displaces."""
    candidate, names = choice.candidate, model.live.classes.names
    request = model.requests.get(candidate.id)
    rank = _rank(choice, request.abnormal_since if request else None)
    if choice.note.get("kind") == AUDIT:
        # Were it ranked by its reading, those that get answered would be no random sample.
        value = median(
            [each.rank.get("value", 1) for each in model.log.open.values()][-_RANKS:] or [1]
        )
        rank = {"value": float(value), "episode": f"{AUDIT} on day {candidate.time // DAY:.0f}"}
    placed, queries = model.place_question(candidate.source, rank, now)
    if not placed:
        return []
    question: Question = {
        "probabilities": dict(zip(names, candidate.probabilities.tolist(), strict=False)),
        "reason": choice.reason,
        "expires_at": now + model.settings.query_lifetime,
        "nearest": [
            {"id": e.id, "label": names[e.label], "source": e.source, "distance": float(distance)}
            for e, distance in choice.nearest
        ],
        "trend": request.trend.message() if request and request.trend else None,
    }
    place = candidate.id, candidate.source, candidate.time, candidate.position
    logged = LoggedReading(*place, candidate.features, "open", choice.note, question, rank)
    model.log.add(logged)
    model.totals.queries += 1
    return [*queries, logged.query(model.name, schema)]


def _rank(choice: Choice, since: float | None) -> Rank:
    """An abnormal period comes first. Otherwise an episode is a class for a day."""
    candidate = choice.candidate
    value = choice.note.get("value", 1 - candidate.probabilities.max(initial=0))
    if since is not None:
        return {"value": float(value) + 1, "episode": repr(since)}
    likeliest = candidate.probabilities.argmax() if len(candidate.probabilities) else None
    kind = "novel" if candidate.novel else likeliest
    return {"value": float(value), "episode": f"{kind} on day {candidate.time // DAY:.0f}"}
