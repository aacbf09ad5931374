"""A model as an operator sees it."""

from collections.abc import Mapping, Sequence
from heapq import nlargest

from siameseduo.learning.method import Insight, State
from siameseduo.model.blindness import Blindness
from siameseduo.model.parts import Ledger, Published
from siameseduo.signals.schema import Schema
from siameseduo.times import format_time

COUNTS = (
    "late",
    "repeated",
    "ahead",
    "set_back",
    "forgotten",
    "forgotten_at_limit",
    "signals_forgotten",
    "signals_at_limit",
    "free_text",
    "unclassified",
    "held_back",
    "events_dropped",
    "no_value",
    "unreadable",
    "repeated_ids",
)
_WARMING_NAMED = 20


def counts_shown(counts: Mapping[str, int]) -> dict[str, int]:
    return {name: counts.get(name, 0) for name in COUNTS}


def with_names(classes: Sequence[str], names: Sequence[str]) -> list[str]:
    """The classes of readings, and then the names that only events have."""
    return list(dict.fromkeys([*classes, *names]))


def warming_shown(warming: Mapping[str, float]) -> State:
    """How many sources, and until when each of those that will be the last."""
    last = nlargest(_WARMING_NAMED, warming, warming.__getitem__)
    return {"sources": len(warming), "until": {name: format_time(warming[name]) for name in last}}


def summary(name: str, published: Published, ledger: Ledger, blind: Sequence[Blindness]) -> State:
    """From the two parts of the state that every worker follows."""
    totals, insight = ledger.totals, ledger.insight or Insight()
    schema, accuracy = published.schema or Schema((), True), insight.accuracy
    return {
        "name": name,
        "method": published.identity["method"],
        "version": published.version,
        "blind": [vars(each) for each in blind],
        "classes": with_names(published.standing, ledger.names),
        "features": list(schema.names),
        "left_out": schema.left_out,
        "window": schema.window and schema.window.model_dump(),
        "input": schema.form and vars(schema.form),
        "readings": totals.readings,
        "counts": counts_shown(ledger.counts),
        "queries": totals.queries,
        "labels": totals.labels,
        "open_queries": ledger.open_queries,
        "tokens": round(ledger.budget.tokens, 3),
        "accuracy": accuracy and dict(zip(("estimate", "low", "high"), accuracy, strict=True)),
        "drift_alarms": insight.drift_alarms,
        "last_alarm_at": totals.alarm_at and format_time(totals.alarm_at),
        "trained_at": totals.trained_at and format_time(totals.trained_at),
    }
