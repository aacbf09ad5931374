"""Flags that say whether a value can be trusted. One that is bad or uncertain is missing."""

import re
from collections.abc import Collection, Container
from contextlib import suppress
from functools import lru_cache
from typing import Any

from siameseduo.messages.values import BAD, RATE

QUALITY = "a quality"
_FLAG = re.compile(
    r"(?P<owner>.*?)(?:^|[._ /]|(?<=[a-z])(?=[A-Z]))(?i:(?P<ua>status_?code(?:\.code|\.symbol)?"
    r"|status\.code|status\.symbol)"
    r"|(?P<da>(?:opc_?)?quality(?:_?code)?|qual|qc|q)|(?P<valid>validity|(?:is_?)?(?:valid|good))"
    r"|(?P<status>status))"
)
_GOOD_WORDS, _BAD_WORDS = ("good",), ("bad", "uncertain", "invalid", "questionable", "doubtful")
_TRUTHS = {"true": True, "valid": True, "ok": True, "false": False}
_UA_UNCERTAIN, _UA_SUBCODE = 1 << 30, 1 << 16
_UA_NOT_GOOD = 0x4, 0x8  # the first hexadecimal digit of an uncertain code, and of a bad one
_UA_IN_WORDS = re.compile(r".*\((0x[0-9a-f]{1,8})\)", re.DOTALL)  # Telegraf's: `OK (0x0)`
_DA_GOOD, _MOST_CODES = range(192, 220), 16
_OF_A_METER = {"p", "s", "pf", "i"}  # beside these, `v` is a voltage and `q` is reactive power


def is_flag(name: str) -> bool:
    """Whether the name's last part is that of a flag, and nothing more."""
    found = _FLAG.fullmatch(name.rpartition(".")[2])
    return found is not None and not found["owner"]


@lru_cache(256)
def flags_among(names: tuple[str, ...]) -> dict[str, list[str]]:
    """Find the names that may be quality flags, each with the values that it would be about.

    >>> flags_among(("flow.Value", "flow.StatusCode", "temp", "temp_q", "air_quality"))
    {'flow.StatusCode': ['flow.Value'], 'temp_q': ['temp']}
    """
    values: dict[str, list[str]] = {}
    for name in names:
        owner = re.sub(r"(?i)(^|[._ /])(value|val|v)(\.body)?$", "", name.removesuffix(RATE))
        values.setdefault(owner.casefold(), []).append(name)
    found = ((name, _FLAG.fullmatch(name)) for name in names)
    paired = {name: values.get(flag["owner"].casefold()) for name, flag in found if flag}
    return {n: about for n, about in paired.items() if about and not is_reactive_power(n, values)}


def is_reactive_power(name: str, among: Container[str]) -> bool:
    """Tell whether a `q` stands among a power meter's other letters, which are in lower case."""
    stem, letter = name[:-1].casefold(), name[-1:].casefold()
    return letter == "q" and any(stem + other in among for other in _OF_A_METER)


def is_good(name: str, flag: Any, good: Collection[Any] = (), sure: bool = False) -> bool | None:
    """Whether a flag says good. None if it may be no flag at all, unless the caller is `sure`.

    >>> is_good("StatusCode", 0x808C0000), is_good("q", 192), is_good("quality", 0)
    (False, True, None)
    """
    word = _word(flag)
    if flag is None or not word:
        return True if sure else None  # OPC UA leaves a good status out
    if good:
        return word in map(_word, good)
    if in_words := _UA_IN_WORDS.fullmatch(word):
        return int(in_words[1], 16) < _UA_UNCERTAIN
    if word.startswith(_GOOD_WORDS + _BAD_WORDS):
        return word.startswith(_GOOD_WORDS)
    kind = found.lastgroup if (found := _FLAG.fullmatch(name)) else "da"
    if word in _TRUTHS and (sure or kind != "status"):
        return _TRUTHS[word]
    try:
        code = int(word, 16 if word.startswith("0x") else 10) % (1 << 32)
    except ValueError:
        return False if sure else None
    if kind == "valid":
        return code != 0 if sure or code < 2 else None
    if kind == "ua" or code >> 28 in _UA_NOT_GOOD or (kind == "status" and sure):
        return code < _UA_UNCERTAIN if sure or not 0 < code < _UA_SUBCODE else None
    return code in _DA_GOOD if sure or (kind, code) == ("da", _DA_GOOD.start) else None


def good_among(name: str, flags: Collection[Any], good: Collection[Any] = ()) -> list[Any] | None:
    """Pick the good ones among a column's distinct flags. None if no convention fits."""
    if any(
        is_good("quality", flag) is False and _word(flag)[:1] in "-0123456789" for flag in flags
    ):
        name = "StatusCode"  # only OPC UA's are so large
    elif not good and len(flags) > _MOST_CODES and all(_word(f)[-1:].isdigit() for f in flags):
        return None  # a measurement, which may pass through 192 by chance
    if all(is_good(name, flag, good) is None for flag in flags):
        return None
    return [flag for flag in flags if is_good(name, flag, good, sure=True)]


def without_bad(
    fields: dict[str, Any],
    sure: Container[str] = (),
    good: Collection[Any] = (),
    features: Container[str] = (),
) -> dict[str, Any]:
    """Mark the values in `fields` that their flags disown, in place.

    The names in `sure` have been seen to be flags, and those in `features` to be none.
    """
    for name, about in flags_among(tuple(fields)).items():
        if name not in features and is_good(name, fields[name], good, name in sure) is False:
            fields |= dict.fromkeys(about, BAD)
    return fields


def _word(flag: Any) -> str:
    word = str(flag).strip().lower()
    with suppress(ValueError, OverflowError):
        return str(int(read)) if (read := float(word.replace(",", "."))).is_integer() else word
    return word
