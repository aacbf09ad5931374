"""What a signal's name and the rules say of its slow changes, and of its bounds."""

import re
from collections.abc import Sequence
from functools import lru_cache
from math import nan

import numpy as np

from siameseduo.checks.rules.matching import applies
from siameseduo.settings.formulas import split_series
from siameseduo.settings.rules import Rule

KNOWN = 1  # the name has been looked at
STOCK = 2  # fills or runs out, whatever the load or the season: memory, a disk, a battery
WORSE_UP, WORSE_DOWN = 4, 8
WORK = 16  # near 0 when the machine stands still
DEMAND = 32  # asked of the machine or around it, so its own drift is no fault
BOUNDED = 64

# The nearest and the farthest of its bounds on each side, or NaN.
MEANING = np.dtype([("ceilings", "<f4", 2), ("floors", "<f4", 2), ("flags", "<u4")])

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|%")


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_PERCENT = _words("% percent percentage pct perc")
_LEFT = _words("free avail available remaining left headroom battery")
_STORES = _words(
    "disk filesystem fs storage space volume inode inodes mem memory ram heap rss swap fd fds "
    "handles descriptors threads goroutines battery quota backlog"
)
_FILLED = _words("used full fill filled")
_FLOWS = _words("cpu io busy read reads write writes written time rate temp temperature faults")
_SYMPTOMS = _words(
    "latency duration delay lag error errors err failed failures dropped drops timeouts retries "
    "vibration vib wear leak queue"
)
_BETTER_HIGH = _words("idle efficiency success availability uptime hit hits health quality yield")
_ASKED = _words("setpoint sp running run speed rpm load demand requests qps rps traffic users")
_DONE = _words("flow throughput power current torque")
_AROUND = _words("ambient outdoor outside weather")
IDLE_WORDS = _words("off idle stop stopped standby")


def meaning(rules: Sequence[Rule], source: str, name: str) -> tuple[list[float], list[float], int]:
    """A record of `MEANING`.

    >>> meaning([Rule(signals=["disk*"], above=90)], "db-1", "disk_used_percent")[0]
    [90.0, 100.0]
    """
    flags, ceiling, floor = plain_meaning(name)
    own = [r for r in rules if r.is_limit and r.severity != "notice" and applies(r, source, name)]
    ceilings = sorted(at for at in (ceiling, *(rule.above for rule in own)) if at is not None)
    floors = sorted(at for at in (floor, *(rule.below for rule in own)) if at is not None)
    flags |= BOUNDED * bool(ceilings or floors)
    ceilings, floors = ceilings or [nan], floors or [nan]
    return [ceilings[0], ceilings[-1]], [floors[-1], floors[0]], flags


@lru_cache(maxsize=1 << 16)
def plain_meaning(name: str) -> tuple[int, float | None, float | None]:
    """The flags, the ceiling and the floor that a name makes plain.

    >>> [plain_meaning(name)[1:] for name in ("mem.usedPct", "MemAvailable", "cache_hit_percent")]
    [(100.0, None), (None, 0.0), (None, None)]
    """
    words = {word.lower() for word in _WORD.findall(split_series(name)[0])}
    is_left = bool(words & _LEFT) and not words & (_FLOWS | _FILLED)
    is_stock = is_left or bool(words & (_STORES | _FILLED) and not words & (_FLOWS | _SYMPTOMS))
    flags = KNOWN | STOCK * is_stock
    if is_left or words & _BETTER_HIGH:
        return flags | WORSE_DOWN, None, 0.0 if is_left else None
    if is_stock or words & _SYMPTOMS:
        flags |= WORSE_UP
    elif words & _AROUND:
        flags |= DEMAND
    elif words & (_ASKED | _DONE) and not words & {"temp", "temperature"}:
        flags |= WORK | DEMAND * bool(words & _ASKED)
    return flags, 100.0 if words & _PERCENT else None, None
