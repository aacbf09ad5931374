"""Times are seconds since the epoch inside, and RFC 3339 in UTC outside."""

from collections.abc import Sequence
from datetime import datetime

import numpy as np

from siameseduo.errors import InputError

_FIRST, _LAST = -62_135_596_800, 253_402_300_799  # the years 1 to 9999


def parse_time(value: object, what: str = "timestamp") -> float:
    try:
        moment = datetime.fromisoformat(value)  # type: ignore[arg-type]
    except (TypeError, ValueError):
        raise InputError(f"{what} {value!r:.60} is not an RFC 3339 time") from None
    if moment.tzinfo is None:
        raise InputError(f"{what} {value!r:.60} has no time zone")
    return moment.timestamp()


def format_times(times: Sequence[float]) -> list[str]:
    moments = np.rint(np.clip(times, _FIRST, _LAST) * 1e6).astype(np.int64)
    texts = np.datetime_as_string(moments.view("datetime64[us]"), timezone="UTC")
    return list(texts.tolist())


def format_time(time: float) -> str:
    return format_times([time])[0]
