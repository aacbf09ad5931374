"""The words that stand for a number, or for none, in messages and files alike."""

from math import nan
from typing import Any

NO_VALUE = frozenset(
    {"", "?", "-", "--", "---", ".", "\N{EN DASH}", "\N{EM DASH}"}
    | {"na", "n/a", "nan", "-nan", "nat", "null", "none"}
    | {"inf", "-inf", "+inf", "infinity", "-infinity"}
    | {"#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!", "#nv"}
)
TRUE, FALSE = ("true", "yes", "on"), ("false", "no", "off")
_WORDS = dict.fromkeys(NO_VALUE, nan) | dict.fromkeys(TRUE, 1.0) | dict.fromkeys(FALSE, 0.0)


def number(value: Any) -> float | None:
    """NaN for a missing value, and None for one that is no number at all."""
    if value is None:
        return nan
    try:
        return float(value)
    except (TypeError, ValueError, OverflowError):
        return _WORDS.get(value.strip().lower()) if isinstance(value, str) else None
