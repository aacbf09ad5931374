"""The day's questions that events have left over go to notices."""

from itertools import islice

import numpy as np

from siameseduo.events.kept import KeptEvent
from siameseduo.messages.outputs import Query
from siameseduo.model.model import Model
from siameseduo.model.queries.ids import distinct_id
from siameseduo.model.queries.log import LoggedReading, Question, Rank
from siameseduo.times import DAY

_QUESTIONS_PER_DAY = 10  # where the settings give no number
_CHOOSINESS = 2
_SHARE = 0.8  # of them; the rest wait for events still to come


def ask_about(model: Model, kept: KeptEvent, now: float) -> list[Query]:
    schema, settings = model.schema, model.settings
    if not (schema and kept.peak) or kept.review:
        return []
    (id, time, features), source = kept.peak, kept.event.source
    if (record := model.events.items.get(source)) and time < (record.first_time or 0) + DAY:
        return []  # it may be no more than the source's daily rhythm, which will be learned anyway
    if (other := model.log.items.get(id)) and (other.source, other.time) != (source, time):
        id = distinct_id(id, source, time)
    if kept.asked or id in model.log.items:
        return []
    per_day = settings.questions_per_day
    if per_day is None:
        per_day = _QUESTIONS_PER_DAY if settings.budget else 0
    today = (k for k in model.kept.made_since(now - DAY) if k.asked or not k.is_notice)
    spent = len(list(islice(today, per_day)))
    model.log.expire_due(now)
    line = model.kept.precedents().line
    worth = line.worth_of_asking(source, kept.score) / line.worth_of_asking(source, line.of(source))
    # The fewer places are left, the nearer to the line a notice must be to get one.
    if (
        spent >= _SHARE * per_day * min(worth, 1) ** _CHOOSINESS
        or len(model.log.open) >= settings.max_open_queries
    ):
        return []
    rank: Rank = {"value": 1 + worth, "episode": kept.event.id}
    placed, queries = model.place_question(source, rank, now)
    if not placed:
        return []
    signals = ", ".join(signal.name for signal in kept.event.signals[:3])
    question: Question = {
        "probabilities": {},
        "reason": f"a notice of {signals}: answer normal if it was nothing, or name it",
        "expires_at": now + settings.query_lifetime,
        "nearest": [],
        "trend": kept.trend.message() if kept.trend else None,
    }
    row = np.full(len(schema.names), np.nan) if features is None else schema.vector(features)
    logged = LoggedReading(
        id, source, time, model.totals.readings, row, "open", None, question, rank
    )
    model.log.add(logged)
    model.totals.queries += 1
    kept.asked, kept.peak = True, (id, time, features)
    model.kept.put(kept.event.id, kept)
    return [*queries, logged.query(model.name, schema)]
