"""Questions about anomalies: did this notice matter, and what is this event that has no name?"""

from itertools import islice
from typing import Literal

import numpy as np

from siameseduo.events.kept import KeptEvent
from siameseduo.events.severity import REVIEWED
from siameseduo.messages.outputs import Query
from siameseduo.model.model import Model
from siameseduo.model.queries.ids import distinct_id
from siameseduo.model.queries.log import LoggedReading, Question, Rank
from siameseduo.times import DAY

_CHOOSINESS = 2
_SHARE = 0.8  # of the day's questions, with its events; the rest wait for events still to come
_TIME_TO_NAME = 3600.0  # seconds that the classifier has to be sure of an open event
_OFFERED = 3  # names


def follow_questions(model: Model, kept: KeptEvent, time: float, now: float) -> list[Query]:
    """Ask about an anomaly that has just been updated, or withdraw what it no longer needs."""
    if kept.asked:
        return model.withdraw_needless_questions(now) if kept.event.label else []
    if kept.review or not kept.peak:
        return []
    if kept.is_notice:
        is_over = kept.reason == "recovered" and kept.held in ("", *REVIEWED)
        return _ask_if_it_mattered(model, kept, now) if is_over else []
    has_waited = kept.reason == "recovered" or time - kept.event.timestamp >= _TIME_TO_NAME
    # Until someone has named an event, nobody wants names.
    is_wanted = model.kept.has_names and kept.event.label is None
    return _ask_what_it_is(model, kept, now) if has_waited and is_wanted else []


def _ask_if_it_mattered(model: Model, kept: KeptEvent, now: float) -> list[Query]:
    """The fewer of the day's places are left, the nearer to the line a notice must be."""
    source, per_day = kept.event.source, model.daily.per_day
    record = model.events.items.get(source)
    if kept.peak and record and kept.peak[1] < (record.first_time or 0) + DAY:
        return []  # it may be no more than the source's daily rhythm, which will be learned anyway
    today = (k for k in model.kept.made_since(now - DAY) if k.asked or not k.is_notice)
    line = model.kept.verdicts().line
    worth = line.worth_of_asking(source, kept.score) / line.worth_of_asking(source, line.of(source))
    if len(list(islice(today, per_day))) >= _SHARE * per_day * min(worth, 1) ** _CHOOSINESS:
        return []
    reason = f"a notice of {_signals(kept)}: answer normal if it was nothing, or name it"
    return _ask(model, kept, "notice", reason, {"value": 1 + worth, "episode": kept.event.id}, now)


def _ask_what_it_is(model: Model, kept: KeptEvent, now: float) -> list[Query]:
    """One question does for a problem. It is worth more where the classifier is nearly sure."""
    if model.daily.has_asked(kept.event.problem, model.log.open.values()):
        return []
    doubt = max(_chances(model, kept).values(), default=0)
    reason = f"an anomaly of {_signals(kept)} has no name: name it, or answer normal"
    rank: Rank = {"value": 1.5 + doubt, "episode": kept.event.problem}
    return _ask(model, kept, "name", reason, rank, now)


def _ask(
    model: Model, kept: KeptEvent, kind: Literal["notice", "name"], why: str, rank: Rank, now: float
) -> list[Query]:
    """The question, if the budget allows and it gets a place, after any that it displaces."""
    schema, settings = model.schema, model.settings
    model.log.expire_due(now)
    has_room = len(model.log.open) < settings.max_open_queries
    if not (schema and kept.peak and has_room and model.tokens(now)):
        return []
    (id, time, features), source = kept.peak, kept.event.source
    if (other := model.log.items.get(id)) and (other.source, other.time) != (source, time):
        id = distinct_id(id, source, time)
    if id in model.log.items:
        return []
    rank["is_event"] = True
    placed, queries = model.place_question(source, rank, now)
    if not placed:
        return []
    question: Question = {
        "probabilities": _chances(model, kept),
        "reason": why,
        "expires_at": now + settings.query_lifetime,
        "nearest": [],
        "trend": kept.trend.message() if kept.trend else None,
        "kind": kind,
        "event": kept.event.id,
    }
    row = np.full(len(schema.names), np.nan) if features is None else schema.vector(features)
    logged = LoggedReading(
        id, source, time, model.totals.readings, row, "open", None, question, rank
    )
    model.log.add(logged)
    model.budget.spend(now)
    model.totals.queries += 1
    kept.asked, kept.peak = True, (id, time, features)
    model.kept.put(kept.event.id, kept)
    return [*queries, logged.query(model.name, schema)]


def _chances(model: Model, kept: KeptEvent) -> dict[str, float]:
    """The likeliest names, each by the moment that was most like it."""
    namer = model.kept.namer()
    guesses = (guess for row in kept.of_onset(kept.deviations) for guess in namer.guesses(row))
    chances: dict[str, float] = {}
    for guess in sorted(guesses, key=lambda guess: -guess.confidence):
        chances.setdefault(guess.name, round(guess.confidence, 2))
    return {name: chance for name, chance in islice(chances.items(), _OFFERED) if chance}


def _signals(kept: KeptEvent) -> str:
    return ", ".join(signal.name for signal in kept.event.signals[:3])
