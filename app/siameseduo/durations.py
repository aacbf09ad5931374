"""Durations: seconds inside, and text such as "90s", "1h30m" or "14d" in settings and flags."""

import math
import re
from typing import Annotated

import durationpy
from pydantic import BeforeValidator

from siameseduo.errors import InputError

_UNITS = {"d": 86_400, "h": 3600, "m": 60, "s": 1}
_SPACE_BESIDE_UNIT = re.compile(r" (?=[a-z])|(?<=[a-z]) ")


def parse_duration(text: str) -> float:
    """Read a duration as Go and Prometheus write it. A bare number is seconds.

    >>> parse_duration("1h30m"), parse_duration("10 min"), parse_duration("0.5")
    (5400.0, 600.0, 0.5)
    """
    try:
        if text.strip()[-1:].isalpha():
            compact = _SPACE_BESIDE_UNIT.sub("", text.strip()).replace("min", "m")
            seconds = durationpy.from_str(compact).total_seconds()
        else:
            seconds = float(text)
    except ValueError:
        seconds = math.nan
    if not 0 <= seconds < math.inf:
        raise InputError(f"{text!r:.60} is not a duration such as 90s, 5m, 1h30m or 14d")
    return seconds


def format_duration(seconds: float) -> str:
    """Write a duration for people, rounded to its two largest units. It can be parsed again.

    >>> [format_duration(each) for each in (0.25, 300, 5400, 86_399, 270_000)]
    ['0.25s', '5m', '1h30m', '1d', '3d3h']
    """
    if seconds < 0:
        return "-" + format_duration(-seconds)
    if seconds < 59.5:
        return f"{round(seconds, 3 if seconds < 1 else 1):g}s"
    precision = 3600 if seconds >= _UNITS["d"] else 60 if seconds >= _UNITS["h"] else 1
    left, text = round(seconds / precision) * precision, ""
    for unit, size in _UNITS.items():
        count, left = divmod(left, size)
        text += f"{count}{unit}" if count else ""
    return text


def _seconds(value: object) -> object:
    if isinstance(value, bool):  # pydantic would take it for a number
        raise InputError("give a duration such as 90s, 5m, 1h30m or 14d")
    return parse_duration(value) if isinstance(value, str) else value


# The type of a setting that takes seconds or text, and holds seconds.
Duration = Annotated[float, BeforeValidator(_seconds)]
