"""In format 2 a receipt kept a snapshot of its own, and the log did not mark an edit's undo."""

from collections.abc import Reversible
from typing import Any

from siameseduo.model.change_log import LogEntry, Selection

Tree = dict[str, Any]
# A receipt did not say which entry was its edit's. So it names that by its time, after this.
_MADE_AT = "the change made at "


def upgraded_receipt(tree: Tree) -> Tree:
    """Its snapshot becomes an entry of the change log."""
    if (old := tree.pop("before", None)) is None or old["kind"] == "other":
        return tree
    kind, id, time = old["kind"], old["id"], old["time"]
    entry = {"id": f"{_MADE_AT}{time!r}", "at": time, "by": None, "kind": kind, "subject": id}
    replaced, logged = {"examples": old["examples"]}, old["logged"]
    if kind == "label" and logged and logged["status"] != "labelled":
        query = {name: logged[name] for name in ("id", "status", "question", "order")}
        replaced["query"] = query | {"rank": logged["rank"] and logged["rank"] | {"used": True}}
    elif kind == "label" and logged:
        entry["before"] = {name: logged[name] for name in ("label", "by", "pinned")}
        at = logged["recorded_at"] or logged["labelled_at"]
        entry["before"] |= {"at": at, "corrected": old["corrected"]}
        if tree["version"].removesuffix("p") == str(round(at * 1000)):  # a pin keeps the time
            entry |= {"kind": "pin", "before": {"pinned": logged["pinned"]}}
    elif kind == "range" and (span := old["range"]):
        entry["before"] = {name: span[name] for name in ("label", "by", "pinned", "source")}
        entry["before"] |= {"at": span["labelled_at"], "start": span["from"], "end": span["to"]}
        place = span["given_at"] if span["placed_at"] is None else span["placed_at"], span["order"]
        replaced |= {"sample": span["sample"], "place": place}
    elif kind == "review" and (review := old["review"]):
        entry["before"] = review | {"at": review["time"]}
    elif kind == "mute":
        spans = [[mute["start"], mute["end"], mute["by"]] for mute in old["mutes"]]
        entry["before"] = {"spans": spans} if spans else None
    elif kind == "acknowledgement":
        entry["after"] = {"given": [[time, None]]}
    return tree | {"made": [(entry | {"replaced": replaced}, tree["version"])]}


def upgraded_entry(entry: LogEntry, format: int, earlier: Reversible[LogEntry]) -> LogEntry:
    """Make an entry that undid a change of format 2 name that change's entry."""
    own = (each for each in reversed(earlier) if each.about == entry.about and not each.undoes)
    if entry.undoes and (entry.undoes.entry or "").startswith(_MADE_AT):
        time = float((entry.undoes.entry or "").removeprefix(_MADE_AT))
        undone = next((each for each in own if each.at == time), None)
    elif format < 3 and not entry.of and 0 < _time(entry.after) < _time(entry.before):
        times = _time(entry.after), _time(entry.before)  # only an undo goes back in time
        undone = next((e for e in own if (_time(e.before), _time(e.after)) == times), None)
    else:
        return entry
    entry.undoes = Selection(entry=undone.id) if undone else None
    return entry


def _time(value: Tree | None) -> float:
    return float((value or {}).get("at", 0))


def upgraded_ledger(part: Tree) -> Tree:
    """Format 1 kept only the highest offset of the labels that it had applied."""
    floor = part.get("applied_floor")
    return part | {"applied_floor": part["marks"][1] if floor is None else floor}
