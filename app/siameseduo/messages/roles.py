"""Tell from its name that a field or column is a time, an id or a counter, and not a feature."""

import re
from collections.abc import Collection, Iterable, Sequence
from fnmatch import fnmatchcase

from siameseduo.times import DAY, PER_SECOND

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
_BESIDE_TIME |= {"string", "source"}
# With a value that could be an epoch, one of these settles it.
_OF_A_MOMENT = {"t", "bt", "time", "stamp", "when", "at", "date", "epoch", "unix", "utc", "seen"}
_OF_A_MOMENT |= {"created", "updated", "modified", "changed", "received", "sent", "taken", "boot"}
_OF_A_MOMENT |= {
    "start",
    "started",
    "end",
    "since",
    "until",
    "expires",
    "last",
    "sunrise",
    "sunset",
}
_OF_AN_AMOUNT = {"bytes", "octets", "packets", "mem", "memory", "size", "total", "count"}
_OF_A_TOTAL = {"total", "counter", "totalizer", "totaliser", "cumulative", "odometer", "energy"}
_OF_A_TOTAL |= {"kwh", "wh", "mwh", "strokes", "cycles", "pulses", "written", "sent", "received"}
_OF_A_TOTAL |= {"recv", "octets", "packets"}
_OF_A_LEVEL = {"used", "usage", "free", "available", "avail", "percent", "pct", "level", "stored"}
# The usual names in a long table, or in a message of one value. The likelier come first.
TAGS = (
    *("tag", "tagname", "tagpath", "varname", "variable", "field", "entityid", "signal"),
    *("signalname", "metric", "metricname", "measurename", "parameter", "point", "pointname"),
    *("nodeid", "itemid", "item", "tagid", "attribute", "measurement", "name", "n", "displayname"),
    *("channel", "sensorname", "sensortype", "sensor", "key", "type", "sensorid"),
    *("series", "seriesname", "trace", "pen", "probe", "datapoint"),
)
VALUES = (
    "value",
    "varvalue",
    "tagvalue",
    "measurevalue",
    "floatvalue",
    "val",
    "v",
    "wert",
    "reading",
    "state",
)
SOURCES = (
    *("source", "asset", "assetid", "assetname", "equipment", "equipmentid", "machine"),
    *("machineid", "device", "deviceid", "devicename", "host", "hostname", "instance", "station"),
    *("meter", "meterid", "node", "serial", "sensorid", "sensor"),
)
_BEFORE_NUMBER = {"serial", "sequence", "row", "record", "line", "message", "msg", "sample"}
_ASSET_AND_SIGNAL = re.compile(r"(.+)[./\\:]([^./\\:]+)", re.DOTALL)
_OF_MESSAGES = _BEFORE_NUMBER | {"seq", "frame", "uplink", "heartbeat", "watchdog", "alive", "life"}
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+|[^\W_]+|#")


def role_of(name: str) -> str | None:
    """What a name says that its values are, unless they may be measurements.

    >>> [role_of(name) for name in ("meta.deviceId", "created_at", "msg_seq", "cycle_time")]
    ['an id', 'a time', 'a counter', None]
    """
    if not (words := words_of(name)):
        return None
    if (whole := "".join(words)) in _WHOLE_NAMES and _bare(name) != "NO":  # nitric oxide
        return _WHOLE_NAMES[whole]
    for word in words:
        if word in _ANY_WORD:
            return _ANY_WORD[word]
    first, last = words[0], words[-1]
    if (
        words == ["t", "stamp"]
        or last in ("ts", "date")
        or (last == "at" and words[-2:-1] and words[-2].endswith("ed"))
    ):
        return TIME
    if "time" in words and _BESIDE_TIME.intersection(words):
        return TIME
    if first in ("time", "ts", "epoch") and last in ("s", "ms", "us", "ns"):
        return TIME
    if last == "id" or (last in ("no", "nr", "num", "number") and first in _BEFORE_NUMBER):
        return ID
    return None


def words_of(name: str) -> list[str]:
    """Of its last part, without any unit or labels."""
    return [word.lower() for word in _WORD.findall(_bare(name))]


def _bare(name: str) -> str:
    return re.sub(r"\s*[(\[{,].*", "", name).rpartition(".")[2] or name


def likeliest(names: Iterable[str], usual: Sequence[str]) -> str | None:
    """
    >>> likeliest(["Name", "meta.Tag Name", "value"], TAGS)
    'meta.Tag Name'
    """
    plain = {"".join(words_of(name)): name for name in reversed(list(names))}
    return next((plain[each] for each in usual if each in plain), None)


def split_tag(tag: str) -> tuple[str, str]:
    """Give the source and the signal of a tag that begins with its asset, if it does.

    >>> split_tag("hall/P-101.flow"), split_tag("flow")
    (('hall/P-101', 'flow'), ('', 'flow'))
    """
    found = _ASSET_AND_SIGNAL.fullmatch(tag)
    return (found[1], found[2]) if found else ("", tag)


def assets_in_tags(column: str, tags: Collection[str]) -> str | None:
    """Give advice if several assets, named at the start of the tags, have the same signals."""
    parts = [split_tag(tag) for tag in tags]
    assets, signals = {asset for asset, _ in parts}, {signal for _, signal in parts}
    if "" in assets or len(assets) < 2 or len(signals) < 2 or 2 * len(signals) > len(parts):
        return None
    flags = f"--tag-column {column} --source-column {column}"
    return f"if each tag begins with its source, such as {min(assets)!r:.40}, give {flags}"


def is_moment(name: str, value: float, now: float | None) -> bool:
    """Whether a number is a time: by its name, or since it is its own reading's, within a day.

    >>> is_moment("last_seen", 1.7e9, None), is_moment("mem_used", 1.7e9, 1.74e9)
    (True, False)
    """
    if not is_epoch(value) or is_amount(name):
        return False
    is_near = now is not None and any(abs(value / p - now) < DAY for p in PER_SECOND.values())
    return is_near or not _OF_A_MOMENT.isdisjoint(words_of(name))


def is_amount(name: str) -> bool:
    return not _OF_AN_AMOUNT.isdisjoint(words_of(name))


def counts_events(name: str) -> bool:
    """Tell a counter of something that happens to the source from one of its own messages.

    >>> [counts_events(name) for name in ("errorCounter", "msg_counter", "counter")]
    [True, False, False]
    """
    words = words_of(name)
    return "counter" in words and len(words) > 1 and _OF_MESSAGES.isdisjoint(words)


def suggests_total(name: str) -> bool:
    """Whether a signal that only rises is a running total, and not a sunrise or a filling disk.

    >>> [suggests_total(name) for name in ("meter.kWh", "bytes_sent", "lux", "total_used")]
    [True, True, False, False]
    """
    words = words_of(name)
    return not _OF_A_TOTAL.isdisjoint(words) and _OF_A_LEVEL.isdisjoint(words)


def is_epoch(value: float) -> bool:
    """Whether a number is a time from 2014 to 2039 in some unit, which few measurements are."""
    return any(1.4e9 <= value / per < 2.2e9 for per in PER_SECOND.values())


def matches(name: str, patterns: Iterable[str]) -> bool:
    """Whether a name is one of the patterns, lies under one, or fits one that has a `*`."""
    metric = name.partition("{")[0]  # a series is under its metric
    return any(
        pattern in (name, metric)
        or name.startswith(f"{pattern}.")
        or (
            "*" in pattern
            and any(fnmatchcase(n, pattern.replace("[", "[[]")) for n in {name, metric})
        )
        for pattern in patterns
    )
