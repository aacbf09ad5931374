"""A model as an operator sees it."""

from siameseduo.learning.method import State
from siameseduo.messages.times import format_time


def summary(name: str, weights: State, ledger: State) -> State:
    """From the two parts of the state that every worker follows."""
    tally, insight, schema = ledger["tally"], ledger["insight"] or {}, weights["schema"] or {}
    accuracy = insight.get("accuracy")
    return {
        "name": name,
        "method": weights["identity"]["method"],
        "version": weights["version"],
        "classes": weights["classes"],
        "features": schema.get("names", []),
        "left_out": schema.get("left_out", {}),
        "window": schema.get("window"),
        "readings": tally["readings"],
        "queries": tally["queries"],
        "labels": tally["labels"],
        "open_queries": ledger["open_queries"],
        "tokens": round(ledger["bucket"]["tokens"], 3),
        "accuracy": accuracy and dict(zip(("estimate", "low", "high"), accuracy, strict=True)),
        "drift_alarms": insight.get("drift_alarms", 0),
        "last_alarm_at": tally["alarm_at"] and format_time(tally["alarm_at"]),
        "trained_at": tally["trained_at"] and format_time(tally["trained_at"]),
    }
