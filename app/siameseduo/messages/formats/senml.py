"""SenML's JSON (RFC 8428). The records of one device and time make one reading."""

import re
from typing import Any

from siameseduo.errors import InputError

_BASES = {"bn": "", "bt": 0, "bu": "", "bv": 0, "bs": 0}
_VALUES = ("v", "vb", "vs", "vd", "s")
_FIELDS = {*_BASES, *_VALUES, "bver", "n", "u", "t", "ut"}
_NUMBERS, _TEXTS = ("bt", "bv", "bs", "t", "s"), ("bn", "bu", "n", "u")
_RELATIVE = 1 << 28  # an earlier time counts from now
_DEVICE_AND_SIGNAL = re.compile(r"(.+)/([^/]+)|(urn:[^:]*+:[^:]*+:.+):([^:]+)", re.DOTALL)
_LWM2M_PATH = re.compile(r"/\d+(/\d+){1,3}")


def is_pack(value: Any) -> bool:
    records = value if isinstance(value, list) else ()
    if not (records and all(isinstance(r, dict) and r.keys() <= _FIELDS for r in records)):
        return False
    return any("n" in r or "bn" in r for r in records) and any(r.keys() & _VALUES for r in records)


def has_several_signals(value: Any) -> bool:
    """Whether a value is a pack of several signals. One of one signal reads well as plain JSON."""
    return is_pack(value) and len({str(each["n"]) for each in value if "n" in each}) > 1


def from_pack(pack: Any, now: float) -> list[dict[str, Any] | InputError]:
    """Turn a pack into readings, one for each device and time.

    >>> from_pack([{"bn": "pump-7/", "bt": 1.7e9, "n": "flow", "v": 3}, {"n": "on", "vb": True}], 0)
    [{'source': 'pump-7', 'timestamp': 1700000000.0, 'features': {'flow': 3, 'on': True}}]
    """
    if not isinstance(pack, list):
        raise InputError("the message is not SenML: it is no array of records")
    base, faults = dict(_BASES), []
    readings: dict[tuple[str | None, float], dict[str, Any]] = {}
    for record in pack:
        try:
            _check(record)
        except InputError as error:
            if isinstance(record, dict) and record.keys() & _BASES:
                raise  # the records after it would get another name or time
            faults.append(error)
            continue
        base |= {name: record[name] for name in _BASES if name in record}
        source, signal = _split(base["bn"], record.get("n", ""), record.get("u", base["bu"]))
        if values := _values(record, base, signal):
            time = base["bt"] + record.get("t", 0)
            readings.setdefault((source, time if time >= _RELATIVE else now + time), {}).update(
                values
            )
    in_order = sorted(readings.items(), key=lambda pair: pair[0][1])
    made = ({"source": s, "timestamp": time, "features": values} for (s, time), values in in_order)
    return [*made, *faults]


def _check(record: Any) -> None:
    if not isinstance(record, dict):
        raise InputError("a SenML record is not an object")
    for name, value in record.items():
        if name.endswith("_"):
            raise InputError(f"the SenML field {name!r:.40} must be understood, and is not")
        if name in _NUMBERS and type(value) not in (int, float):
            raise InputError(f"the SenML field {name!r} is not a number")
        if name in _TEXTS and type(value) is not str:
            raise InputError(f"the SenML field {name!r} is not text")


def _split(base: Any, name: str, unit: Any) -> tuple[str | None, str]:
    """The device and the signal. A name that is only a device's leaves the unit to tell which."""
    if _LWM2M_PATH.fullmatch(base + name):  # every device has these, so the key must say which
        return None, (base + name)[1:]
    if base and name:
        return base.rstrip("/:._-"), name.lstrip("/:._-")
    if found := _DEVICE_AND_SIGNAL.fullmatch(whole := base + name):
        return found[1] or found[3], found[2] or found[4]
    if base or whole.startswith("urn:"):
        return whole.rstrip("/:"), unit or "value"
    return None, name or unit or "value"


def _values(record: dict[str, Any], base: dict[str, Any], signal: str) -> dict[str, Any]:
    given = [record[name] for name in ("v", "vb", "vs", "vd") if name in record]
    values = {signal: given[0]} if given else {}
    if type(record.get("v")) in (int, float):
        values[signal] += base["bv"]
    if "s" in record:
        values[f"{signal}.sum"] = base["bs"] + record["s"]
    return values
