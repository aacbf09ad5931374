"""Ids, and the names of models, sources and classes: always text."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable
from fnmatch import fnmatchcase
from numbers import Integral, Real

import numpy as np

from siameseduo.errors import InputError
from siameseduo.limits import NAME_LENGTH

SEPARATE = "are watched as separate sources"
DEFAULT_MODEL = "default"
_NARROW = {code + 0xFEE0: code for code in range(0x21, 0x7F)} | {0x3000: 0x20}
_WHOLE = re.compile(r"(-?\d+)\.0+")


def name_text(value: object, what: str) -> str:
    """Turn an id or a name into text, so that `1`, `1.0` and `"1"` are one."""
    if isinstance(value, str):
        if len(value) > NAME_LENGTH:
            raise InputError(f"{what} is longer than the limit of {NAME_LENGTH} characters")
        return str(value)
    if isinstance(value, bool | np.bool_):
        return str(value).lower()
    if isinstance(value, Integral):
        return str(value)
    if isinstance(value, Real) and np.isfinite(number := float(value)):
        return name_text(str(int(number) if number.is_integer() else number), what)
    raise InputError(f"{what} must be text or a finite number, not {type(value).__name__}")


def class_name(value: object) -> str:
    """Normalise a class: no surrounding space, one form of accents and widths, `1.0` as `1`."""
    if name := narrow(unicodedata.normalize("NFC", name_text(value, "label"))).strip():
        return whole[1] if (whole := _WHOLE.fullmatch(name)) else name
    raise InputError("label is empty: use null for 'cannot tell'")


def narrow(name: str) -> str:
    """Turn the full-width letters and digits of East Asian keyboards into the usual ones."""
    return name.translate(_NARROW)


def known_source(name: str, known: Collection[str]) -> str:
    """The one known source that differs from it only in case or in leading zeros, or itself.

    >>> known_source("000000000010004711", ["10004711"]), known_source("P-1", ["p-1", "p-2"])
    ('10004711', 'p-1')
    """
    if name in known:
        return name
    alike = [each for each in known if unpadded(each).casefold() == unpadded(name).casefold()]
    return alike[0] if len(alike) == 1 else name


def unpadded(name: str) -> str:
    return (name.lstrip("0") or "0") if name.isdecimal() else name


def matches(name: str, pattern: str) -> bool:
    """Whether a name fits a pattern. `*` and `?` are wildcards, and a name always fits itself."""
    return name == pattern or fnmatchcase(name, pattern)


def alike_sources(sources: Iterable[str]) -> list[str]:
    """A worker too takes `db` and `DB.` for two sources, which is seldom what a file means."""
    spellings: dict[str, list[str]] = defaultdict(list)
    for name in sources:
        spellings[unicodedata.normalize("NFKC", name).casefold().strip(" .")].append(name)
    alike = (own for own in spellings.values() if len(own) > 1)
    return [f"{' and '.join(map(ascii, own))} {SEPARATE}" for own in alike]
