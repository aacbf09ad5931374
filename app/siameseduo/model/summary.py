"""A model as an operator sees it."""

from collections.abc import Mapping, Sequence

from siameseduo.learning.method import State
from siameseduo.model.blindness import Blindness
from siameseduo.times import format_time

COUNTS = ("late", "repeated", "ahead", "set_back", "forgotten", "forgotten_at_limit")


def counts_shown(counts: Mapping[str, int]) -> dict[str, int]:
    return {name: counts.get(name, 0) for name in COUNTS}


def summary(name: str, weights: State, ledger: State, blind: Sequence[Blindness]) -> State:
    """From the two parts of the state that every worker follows."""
    tally, insight, schema = ledger["tally"], ledger["insight"] or {}, weights["schema"] or {}
    accuracy = insight.get("accuracy")
    return {
        "name": name,
        "method": weights["identity"]["method"],
        "version": weights["version"],
        "blind": [vars(each) for each in blind],
        "classes": weights["classes"],
        "features": schema.get("names", []),
        "left_out": schema.get("left_out", {}),
        "window": schema.get("window"),
        "input": schema.get("form"),
        "readings": tally["readings"],
        "counts": counts_shown(ledger.get("counts", {})),
        "queries": tally["queries"],
        "labels": tally["labels"],
        "open_queries": ledger["open_queries"],
        "tokens": round(ledger["bucket"]["tokens"], 3),
        "accuracy": accuracy and dict(zip(("estimate", "low", "high"), accuracy, strict=True)),
        "drift_alarms": insight.get("drift_alarms", 0),
        "last_alarm_at": tally["alarm_at"] and format_time(tally["alarm_at"]),
        "trained_at": tally["trained_at"] and format_time(tally["trained_at"]),
    }
