"""Which fields of a reading are features, and why the others are not."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from siameseduo.errors import InputError
from siameseduo.limits import FEATURES
from siameseduo.messages import roles
from siameseduo.messages.flatten import flatten
from siameseduo.messages.readings import Features
from siameseduo.messages.values import number
from siameseduo.settings.model import ModelSettings

EXCLUDED, NOT_INCLUDED = "excluded", "not included"
_PADDED_DIGITS = re.compile(r"0\d{3,}")


def fields_of(features: Features) -> dict[str, Any]:
    """One level of named values. Those of a list are x0, x1 and so on."""
    if isinstance(features, Mapping):
        return flatten(features)
    values = listed(features)
    if len(values) > FEATURES:
        raise InputError(f"{len(values)} features is past the limit of {FEATURES}")
    return flatten({f"x{place}": value for place, value in enumerate(values)})


def listed(features: object) -> Any:
    if isinstance(features, list | tuple) or (isinstance(features, np.ndarray) and features.ndim):
        return features
    raise InputError("features must be an object or a list")


def why_left_out(name: str, value: Any, settings: ModelSettings) -> str | None:
    """A field that `include` names in full is a feature whatever it looks like."""
    if roles.matches(name, settings.exclude):
        return EXCLUDED
    if name in settings.include:
        return None
    if settings.include and not roles.matches(name, settings.include):
        return NOT_INCLUDED
    if role := roles.role_of(name):
        return role
    if isinstance(value, str) and value.strip() in settings.missing:
        return None
    if (read := number(value)) is None:
        return "text"
    if isinstance(value, str) and _PADDED_DIGITS.fullmatch(value):
        return roles.ID
    return roles.TIME if roles.is_epoch(read) else None
