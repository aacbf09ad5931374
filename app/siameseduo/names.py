"""Ids, and the names of models, sources and classes: always text."""

import re
import unicodedata
from fnmatch import fnmatchcase
from numbers import Integral, Real

import numpy as np

from siameseduo.errors import InputError
from siameseduo.limits import NAME_LENGTH

DEFAULT_MODEL = "default"
_WHOLE = re.compile(r"(-?\d+)\.0+")


def name_text(value: object, what: str) -> str:
    """`1`, `1.0` and `"1"` are one name."""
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
    """Without surrounding space, with accents in one form, and `"1.0"` as `"1"`."""
    if name := unicodedata.normalize("NFC", name_text(value, "label")).strip():
        return whole[1] if (whole := _WHOLE.fullmatch(name)) else name
    raise InputError("label is empty: use null for 'cannot tell'")


def matches(name: str, pattern: str) -> bool:
    """`*` and `?` are wildcards, and a name always matches itself."""
    return name == pattern or fnmatchcase(name, pattern)
