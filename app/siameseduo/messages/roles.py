"""Tell from its name that a field or column is a time, an id or a counter, and not a feature."""

import re
from collections.abc import Iterable
from fnmatch import fnmatchcase

from siameseduo.times import PER_SECOND

TIME, ID, COUNTER, LABEL = "a time", "an id", "a counter", "a label"

_WHOLE_NAMES = {
    **dict.fromkeys(["time", "date", "ts", "epoch", "unixtime", "zeit", "datum", "uhrzeit"], TIME),
    **dict.fromkeys(["#", "no", "nr", "row", "index", "idx", "serial", "sn", "key"], ID),
    **dict.fromkeys(["source", "model", "version", "firmware", "fw"], ID),
    **dict.fromkeys(["sequence", "millis", "tick", "ticks", "fcnt", "record"], COUNTER),
    **dict.fromkeys(["label", "class", "target", "anomaly", "changepoint"], LABEL),
}
_ANY_WORD = {
    **dict.fromkeys(["timestamp", "datetime"], TIME),
    **dict.fromkeys(["uuid", "guid"], ID),
    **dict.fromkeys(["seq", "seqno", "counter", "uptime"], COUNTER),
}
# A cycle time or a response time is a measurement, so "time" needs one of these beside it.
_BESIDE_TIME = {"date", "stamp", "unix", "epoch", "utc", "local", "event", "device", "server"}
_BEFORE_NUMBER = {"serial", "sequence", "row", "record", "line", "message", "msg", "sample"}
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+|[^\W_]+|#")


def role_of(name: str) -> str | None:
    """What a name says that its values are, unless they may be measurements.

    >>> [role_of(name) for name in ("meta.deviceId", "created_at", "msg_seq", "cycle_time")]
    ['an id', 'a time', 'a counter', None]
    """
    bare = re.sub(r"\s*[(\[,].*", "", name).rpartition(".")[2] or name
    words = [word.lower() for word in _WORD.findall(bare)]
    if not words:
        return None
    if (whole := "".join(words)) in _WHOLE_NAMES and bare != "NO":  # nitric oxide
        return _WHOLE_NAMES[whole]
    for word in words:
        if word in _ANY_WORD:
            return _ANY_WORD[word]
    first, last = words[0], words[-1]
    if last in ("ts", "date") or (last == "at" and words[-2:-1] and words[-2].endswith("ed")):
        return TIME
    if "time" in words and _BESIDE_TIME.intersection(words):
        return TIME
    if first in ("time", "ts", "epoch") and last in ("s", "ms", "us", "ns"):
        return TIME
    if last == "id" or (last in ("no", "nr", "num", "number") and first in _BEFORE_NUMBER):
        return ID
    return None


def is_epoch(value: float) -> bool:
    """Whether a number is a time from 2014 to 2039 in some unit, which few measurements are."""
    return any(1.4e9 <= value / per < 2.2e9 for per in PER_SECOND.values())


def matches(name: str, patterns: Iterable[str]) -> bool:
    """Whether a name is one of the patterns, lies under one, or fits one that has a `*`."""
    return any(
        name == pattern
        or name.startswith(f"{pattern}.")
        or ("*" in pattern and fnmatchcase(name, pattern.replace("[", "[[]")))
        for pattern in patterns
    )
