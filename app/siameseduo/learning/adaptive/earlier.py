"""State from earlier releases, whose method had a forest and a trust in each example."""

from dataclasses import fields
from typing import Any, TypeVar

import numpy as np

from siameseduo.learning.adaptive.last_label import VOTES
from siameseduo.learning.method import State

Kind = TypeVar("Kind", bound=Any)
_TRUST = "trust", "chances"


def of_known_fields(kind: type[Kind], state: State) -> Kind:
    made: Kind = kind(**{f.name: state[f.name] for f in fields(kind) if f.name in state})
    return made


def without_forest(weights: State) -> State:
    """Its say goes to the other members."""
    if "forest" not in (members := weights.get("committee", {}).get("members", {})):
        return weights
    say, stack = weights["stack"][-1 - VOTES], np.delete(weights["stack"], -1 - VOTES)
    stack[:-VOTES] += say * (stack[:-VOTES] + 1e-6) / (stack[:-VOTES] + 1e-6).sum()
    others = {name: member for name, member in members.items() if name != "forest"}
    return weights | {"stack": stack, "committee": weights["committee"] | {"members": others}}


def as_used(state: State, with_forest: bool) -> State:
    if "trust" not in state["memory"]:
        return state
    memory = {name: own for name, own in state["memory"].items() if name not in _TRUST}
    gaps = state["stack"]["gaps"]
    stack = state["stack"] | {"gaps": np.delete(gaps, -1 - VOTES, axis=2) if with_forest else gaps}
    return state | {"memory": memory, "stack": stack, "weights": without_forest(state["weights"])}
