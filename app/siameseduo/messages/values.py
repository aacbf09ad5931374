"""The words that stand for a number, or for none, in messages and files alike."""

import re
from collections import Counter
from math import nan
from typing import Any
from zlib import crc32

from siameseduo.messages.units import with_unit

NO_VALUE = frozenset(
    {"", "?", "-", "--", "---", ".", "\N{EN DASH}", "\N{EM DASH}"}
    | {"na", "n/a", "nan", "-nan", "nat", "null", "none"}
    | {"inf", "-inf", "+inf", "infinity", "-infinity"}
    | {"#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!", "#nv"}
)
TRUE, FALSE = ("true", "yes", "on"), ("false", "no", "off")
_WORDS = dict.fromkeys(NO_VALUE, nan) | dict.fromkeys(TRUE, 1.0) | dict.fromkeys(FALSE, 0.0)
MOST_STATES = 12
RATE = ":rate"  # ends the name of a running total's rise a second

BAD = "bad quality"  # stands in for a value that its flag disowns
# What PI, OPC servers and Home Assistant write in place of a value. In lower case.
_NEVER_A_STATE = (
    r"bad([ _][a-z_ ]+)?|bad(input|quality|not[a-z]+|[a-z]+(error|failure))|\[-\d+\] .*"
    r"|(i/o|scan) ?time ?out|pt created|no (good )?(data|result|sample|value)|comm fail(ure)?"
    r"|scan off|calc (failed|off)|(over|under) ?(range|flow)|out of serv(ice)?|not connect(ed)?"
    r"|intf shut|arc off-line|invalid( data| float)?|set to bad|tag not found|access denied"
    r"|unavailable|unknown|undefined"
)
STAND_IN = f"{_NEVER_A_STATE}|shutdown|configure|unit down|failed|offline|timeout"
_never_a_state, _stand_in = re.compile(_NEVER_A_STATE).fullmatch, re.compile(STAND_IN).fullmatch


class RunningTotal(float):
    """A value that its format declares to be the sum of all rises since `start`."""

    start = 0.0  # in epoch seconds


class Rise(float):
    """A total's rise since its last value, from a format that does not say when that was."""


def number(value: Any) -> float | None:
    """Read a value as a number: NaN if it is missing, and None if it is no number at all.

    >>> [number(value) for value in ("71.5", "ON", "1.5 kW", "I/O Timeout", "heat")]
    [71.5, 1.0, 1500.0, nan, None]
    """
    if value is None:
        return nan
    try:
        return float(value)
    except (TypeError, ValueError, OverflowError):
        if not isinstance(value, str):
            return None
    if (word := value.strip().lower()) in _WORDS:
        return _WORDS[word]
    return nan if _stand_in(word) else with_unit(value)


def is_stand_in(value: Any) -> bool:
    return isinstance(value, str) and _stand_in(value.strip().lower()) is not None


def is_truth(value: Any) -> bool:
    return isinstance(value, str) and value.strip().lower() in TRUE + FALSE


def state_code(text: str) -> float:
    """Give a word its own number, on which all workers and files agree with no list to keep.

    >>> [state_code(word) for word in ("off", "Heat", "heat", "auto", "3", "unavailable")]
    [0.0, 7.752, 7.752, 5.45, 3.0, nan]
    """
    word = text.strip().lower()
    if _never_a_state(word):
        return nan
    if not _stand_in(word) and (read := number(word)) is not None:
        return read
    return (2000 + crc32(word.encode(errors="replace")) % 8000) / 1000


def missing_note(name: str, words: Counter[str]) -> str:
    listed = ", ".join(f"{word!r:.40} ({count:,})" for word, count in words.most_common(8))
    often = "once" if words.total() == 1 else f"{words.total():,} times"
    return f"{name!r} is missing {often}: {listed}"
