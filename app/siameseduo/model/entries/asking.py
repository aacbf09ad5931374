"""From the scoring half's reports to queries."""

from collections import Counter
from dataclasses import replace

from siameseduo.features.schema import Schema
from siameseduo.learning.method import Candidate, Choice, State
from siameseduo.messages.outputs import Query
from siameseduo.model.entries.report import Report
from siameseduo.model.model import Model
from siameseduo.model.queries.daily import DAY
from siameseduo.model.queries.log import Entry


def hear(model: Model, report: Report, now: float) -> list[Query]:
    """Count a report's readings, and turn the best candidates into queries."""
    schema, tally = model.fix_schema(report.schema), model.tally
    assert model.trainer is not None
    fresh, candidates = _fresh(model, report)
    if not schema.matches(report.schema):
        candidates = []  # scored before that worker knew the schema
    elif fresh:
        model.recent_leads.add(report.leads)
    model.counts.update(report.counts)
    tally.readings += fresh
    tally.count_predictions(report.predicted if fresh else {}, now)
    model.bucket.fill(fresh)
    model.book.expire_due(now)

    if model.trainer.observe(tally.readings, candidates):
        model.version += 1
    model.note_alarms(now)
    tokens = model.bucket.available(now, may_borrow=len(model.classes.taught) < 2)
    tokens = max(0, min(tokens, model.settings.max_open_queries - len(model.book.open)))
    waiting = [entry.features for entry in model.book.open.values()] if tokens else []
    queries = []
    for choice in model.trainer.choose(tokens, waiting)[:tokens]:
        if model.book.get(choice.candidate.id) is None:
            model.bucket.spend(now)
            queries += _ask(model, schema, choice, now)
    # One that was displaced at once has not been shown to anyone, and need not be.
    mentions = Counter(query.id for query in queries)
    tally.queries -= len(queries) - len(mentions)
    return [query for query in queries if mentions[query.id] == 1]


def open_queries(model: Model) -> list[Query]:
    return [query_of(model.name, model.schema, e) for e in model.book.open.values() if model.schema]


def query_of(model: str, schema: Schema, entry: Entry) -> Query:
    assert entry.question is not None
    chances, features = entry.question["probabilities"], schema.features(entry.features)
    predicted = max(chances, key=chances.get, default=None)
    return Query(entry.id, model, entry.source, entry.time, features, predicted, **entry.question)


def _fresh(model: Model, report: Report) -> tuple[int, list[Candidate]]:
    """The number of readings not counted before, never too high, and their candidates."""
    for topic, id in report.topic_ids.items():
        if model.topic_ids.setdefault(topic, id) != id:
            model.counted.forget(topic)
            model.topic_ids[topic] = id
    fresh, marks = report.readings, []
    for span in report.spans:
        marks.append(mark := model.counted.advance(span.partition, span.last, span.newest))
        counted = max(0, mark + 1 - span.first) * span.most_per_record
        fresh -= min(span.readings, counted)
    start = model.tally.readings
    return fresh, [
        _at(start + lead.candidate.position * fresh // report.readings, lead.candidate)
        for lead in report.leads
        if lead.span is None or lead.offset > marks[lead.span]
    ]


def _at(position: int, one: Candidate) -> Candidate:
    """`replace` takes four times as long."""
    flags = one.novel, one.requested, one.sampled
    return Candidate(
        one.id, one.source, one.time, position, one.features, one.probabilities, *flags
    )


def _ask(model: Model, schema: Schema, choice: Choice, now: float) -> list[Query]:
    """The new query, if it gets a place, after the withdrawal of any that it displaces."""
    candidate, names = choice.candidate, model.classes.names
    lead = model.recent_leads.get(candidate.id)
    rank = _rank(choice, lead.abnormal_since if lead else None)
    placed, displaced = model.shortlist.place(candidate.source, rank, model.book.open.values(), now)
    if not placed:
        return []
    queries = []
    if displaced:
        queries.append(
            replace(query_of(model.name, schema, displaced), expires_at=now, withdrawn=True)
        )
        model.book.expire(displaced)
    question = {
        "probabilities": dict(zip(names, candidate.probabilities.tolist(), strict=False)),
        "reason": choice.reason,
        "expires_at": now + model.settings.query_lifetime,
        "nearest": [
            {"id": e.id, "label": names[e.label], "source": e.source, "distance": float(distance)}
            for e, distance in choice.nearest
        ],
        "trend": lead.trend.message(schema.names) if lead and lead.trend else None,
    }
    place = candidate.id, candidate.source, candidate.time, candidate.position
    entry = Entry(*place, candidate.features, "open", choice.note, question, rank)
    model.book.put(entry)
    model.tally.queries += 1
    return [*queries, query_of(model.name, schema, entry)]


def _rank(choice: Choice, since: float | None) -> State:
    """An abnormal period comes first. Otherwise an episode is a class for a day."""
    candidate = choice.candidate
    value = choice.note.get("value", 1 - candidate.probabilities.max(initial=0))
    if since is not None:
        return {"value": float(value) + 1, "episode": repr(since)}
    likeliest = candidate.probabilities.argmax() if len(candidate.probabilities) else None
    kind = "novel" if candidate.novel else likeliest
    return {"value": float(value), "episode": f"{kind} on day {candidate.time // DAY:.0f}"}
