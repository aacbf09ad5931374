"""Times are seconds since the epoch inside, and RFC 3339 in UTC outside."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo

import numpy as np

from siameseduo.durations import parse_duration
from siameseduo.errors import InputError

FIRST, LAST = -62_135_596_800, 253_402_300_799  # the years 1 to 9999
DAY = 86_400
PER_SECOND = {"s": 1.0, "ms": 1e3, "us": 1e6, "ns": 1e9}

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_NUMBER = re.compile(r"-?\d+(\.\d+)?")
_LEAP_SECOND = re.compile(r"(:\d\d):60")
_OFFSET = re.compile(r"(?i)(?:utc|gmt)?\s*([-+])(\d\d?):?(\d\d)?")


def parse_time(
    value: object, what: str = "timestamp", unit: str | None = None, zone: tzinfo | None = None
) -> float:
    """Read RFC 3339 or an epoch as seconds. Without `unit`, an epoch must be in this century."""
    if isinstance(value, str) and not _NUMBER.fullmatch(value):
        seconds = _from_text(value, what, zone)
    elif isinstance(value, str | int | float) and not isinstance(value, bool):
        unit = unit or epoch_unit(float(value))
        if unit is None:
            raise InputError(
                f"{what} {value!r:.60} is not an RFC 3339 time; for an epoch, set input.time_unit"
            )
        seconds = float(value) / PER_SECOND[unit]
    else:
        raise InputError(f"{what} {value!r:.60} is not an RFC 3339 time")
    if not FIRST <= seconds <= LAST:
        hint = f": is its unit really {unit}?" if unit else ""
        raise InputError(f"{what} {value!r:.60} is outside the years 1 to 9999{hint}")
    return seconds


def usual_time(text: str) -> float:
    """Quickly read a time that has a zone and is in Python's own form. `parse_time` reads the rest.

    Anything else raises a TypeError or a ValueError.
    """
    if not FIRST <= (seconds := (datetime.fromisoformat(text) - _EPOCH).total_seconds()) <= LAST:
        raise ValueError(text)
    return seconds


def parse_moment(text: str, what: str, now: float, ago: bool = False) -> float:
    """A time, or a duration such as 90m or 7d: after `now`, or before it with `ago`."""
    try:
        # A bare number is an epoch here, so a duration must end in its unit.
        if not text.strip().endswith(("s", "m", "min", "h", "d", "w")):
            return parse_time(text, what)
        seconds = parse_duration(text)
    except InputError:
        like = "a duration such as 4h, nor a time such as 2026-03-09T08:00+01:00"
        raise InputError(f"{what} {text!r:.60} is neither {like}") from None
    return min(max(now - seconds if ago else now + seconds, 0), LAST)


def _from_text(text: str, what: str, zone: tzinfo | None) -> float:
    try:
        # RFC 3339 allows lower case, and a 60th second.
        usual = _LEAP_SECOND.sub(r"\1:59", text) if ":60" in text else text
        moment = datetime.fromisoformat(usual.strip().upper())
    except ValueError:
        raise InputError(f"{what} {text!r:.60} is not an RFC 3339 time") from None
    if moment.tzinfo is not None:
        return moment.timestamp()
    if zone is None:
        raise InputError(f"{what} {text!r:.60} has no time zone")
    first, second = (moment.replace(tzinfo=zone, fold=fold).timestamp() for fold in (0, 1))
    if first != second:
        cause = "is ambiguous" if first < second else "does not exist"
        raise InputError(f"{what} {text!r:.60} {cause} in {zone}, where the clocks changed")
    return first


def epoch_unit(value: float) -> str | None:
    """The one unit in which a number is a time between 2001 and 2100."""
    return next((unit for unit, per in PER_SECOND.items() if 1e9 <= value / per < 4.1e9), None)


def time_zone(name: str) -> tzinfo:
    """A zone by its name, or by its offset as in `+02:00` or `GMT-4`."""
    try:
        if offset := _OFFSET.fullmatch(name):
            size = timedelta(hours=int(offset[2]), minutes=int(offset[3] or 0))
            return timezone(-size if offset[1] == "-" else size)
        return UTC if name.upper() in ("UTC", "GMT", "Z") else ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        cause = f"time zone {name!r:.60} is not known; give one such as Europe/Oslo or +02:00"
        raise InputError(cause) from None


def format_times(times: Sequence[float]) -> list[str]:
    moments = np.rint(np.clip(times, FIRST, LAST) * 1e6).astype(np.int64)
    texts = np.datetime_as_string(moments.view("datetime64[us]"), timezone="UTC")
    return list(texts.tolist())


def format_time(time: float) -> str:
    return format_times([time])[0]
