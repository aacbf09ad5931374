"""Counting refusals by their cause."""

import re
from collections.abc import Iterable
from typing import Any

from siameseduo.messages.records import Refusal, origin

_QUOTED = r"""(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")"""
# What someone has to mend stays: a feature, a class or a field. Ids, values and numbers go.
_PARTICULARS = re.compile(
    rf"((?:feature|class|has no|such as|nearest is) {_QUOTED})"
    rf"|(?<=not a number): .*|(?<!\w){_QUOTED}|\d+"
)


def by_cause(refusals: Iterable[Refusal]) -> list[dict[str, Any]]:
    """Causes that differ only in an id, a value or a position count as one, shown by the first."""
    groups: dict[str, dict[str, Any]] = {}
    for record, cause in refusals:
        first = {"cause": cause, "count": 0, "first": origin(record)}
        group = groups.setdefault(_PARTICULARS.sub(r"\1", cause), first)
        group["count"] += 1
        if cause != group["cause"]:
            group["varies"] = True
    return sorted(groups.values(), key=lambda group: -group["count"])
