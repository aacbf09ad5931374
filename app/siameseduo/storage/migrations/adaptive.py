"""The adaptive method's state and options, as earlier releases stored them.

Format 1 had a forest in its committee, a trust in each example, and more ways to raise an alarm.
Format 2 still accepted the options that turned those off.
"""

from dataclasses import fields
from typing import Any

import numpy as np

from siameseduo.learning.adaptive.drift import DriftDetector
from siameseduo.learning.adaptive.last_label import VOTES
from siameseduo.learning.adaptive.options import MEMBERS
from siameseduo.learning.adaptive.schedule import QuerySchedule

Tree = dict[str, Any]

_REMOVED = ("forest", "doubt", "reading_alarms", "augmentation_checks")
_FOREST = -1 - VOTES  # its place among the voters: the last member


def upgraded_settings(settings: Tree) -> Tree:
    """Drop the options of removed parts. If only the forest was left, the neighbours stand in."""
    if settings.get("method", "adaptive") != "adaptive" or not settings.get("options"):
        return settings
    options = {name: value for name, value in settings["options"].items() if name not in _REMOVED}
    if without := options.pop("without", None):
        dropped = (*_REMOVED, "neighbours") if set(without) >= set(MEMBERS) else _REMOVED
        if kept := [name for name in without if name not in dropped]:
            options["without"] = kept
    return settings | {"options": options}


def upgraded_shadow(part: Tree) -> Tree:
    """A shadow's record holds the settings in which it differs from the live model."""
    return part | {"changed": upgraded_settings(part["changed"])} if "changed" in part else part


def upgraded_weights(part: Tree) -> Tree:
    if part["identity"]["method"] != "adaptive":
        return part
    identity = upgraded_settings(part["identity"])
    return part | {"identity": identity, "weights": _weights(part["weights"])}


def upgraded_trainer(part: Tree) -> Tree:
    state = part["method"]
    if not (state and "fitter" in state):
        return part
    memory, trials, fitter = state["memory"], state["stack"], state["fitter"]
    if "trust" in memory:  # format 1
        memory = {name: held for name, held in memory.items() if name not in ("trust", "chances")}
        memory["departures"] = np.empty((len(memory["ids"]), 0))
        fitter = fitter | {"series": None, "duo": fitter["duo"] | {"ranks": None}}
        members = state["weights"].get("committee", {}).get("members", {})
        if not members.keys() - {"forest"}:  # no trial is of a member that still votes
            trials = trials | {"ids": []}
        elif "forest" in members:
            trials = trials | {"gaps": np.delete(trials["gaps"], _FOREST, axis=2)}
    upgraded = {"memory": memory, "stack": trials, "fitter": fitter}
    return part | {"method": state | upgraded | {"weights": _weights(state["weights"])}}


def upgraded_watch(watch: Tree) -> Tree:
    if "asker" not in watch:
        return watch
    pool = {
        name: held if name == "asked" else {"departures": np.empty((0, 0))} | held
        for name, held in watch["asker"]["pool"].items()
    }
    schedule = _known_fields(QuerySchedule, watch["asker"]["schedule"])
    drift = _known_fields(DriftDetector, watch["drift"])
    return {"asker": {"pool": pool, "schedule": schedule}, "drift": drift}


def _weights(weights: Tree) -> Tree:
    """Give the forest's say to the other members, and turn off what format 1 did not have."""
    if "committee" not in weights:
        return weights
    members, stack = dict(weights["committee"]["members"]), weights["stack"]
    if members.pop("forest", None) is not None:
        say, stack = stack[_FOREST], np.delete(stack, _FOREST)
        stack[:-VOTES] += say * (stack[:-VOTES] + 1e-6) / (stack[:-VOTES] + 1e-6).sum()
    if "siamese" in members:
        members["siamese"] = {"ranks": None} | members["siamese"]
    committee = {"series": None, "departures": False} | weights["committee"] | {"members": members}
    return {"follows": False} | weights | {"stack": stack, "committee": committee}


def _known_fields(kind: Any, stored: Tree) -> Tree:
    return {field.name: stored[field.name] for field in fields(kind) if field.name in stored}
