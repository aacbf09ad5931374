"""Which fields of a reading are features, and why the others are not."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from siameseduo.errors import InputError
from siameseduo.limits import FEATURES
from siameseduo.messages import roles
from siameseduo.messages.flatten import flatten
from siameseduo.messages.quality import QUALITY, flags_among, is_flag, is_good
from siameseduo.messages.readings import Features
from siameseduo.messages.values import RATE, number
from siameseduo.settings.model import ModelSettings

EXCLUDED, NOT_INCLUDED, DROPPED, TEXT = "excluded", "not included", "dropped", "text"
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


def is_counter(name: str, settings: ModelSettings) -> bool:
    return roles.matches(name, settings.counters) and not (name.endswith(RATE) or is_flag(name))


def causes_among(
    fields: Mapping[str, Any], settings: ModelSettings, time: float | None
) -> dict[str, str | None]:
    """For each field of a model's first reading, why it is no feature."""
    flags = [f for f in flags_among(tuple(fields)) if is_good(f, fields[f]) is not None]
    causes = {name: why_left_out(name, value, settings, time) for name, value in fields.items()}
    return causes | {name: QUALITY for name in flags if name not in settings.include}


def why_unwatched(
    name: str, value: Any, settings: ModelSettings, time: float | None = None
) -> str | None:
    """Why the checks leave a field out. Unlike a classifier, they can use words and counters."""
    cause = why_left_out(name, value, settings, time)
    if cause == roles.COUNTER and roles.counts_events(name):
        return None
    return None if cause == TEXT and isinstance(value, str) else cause


def why_left_out(
    name: str, value: Any, settings: ModelSettings, time: float | None = None
) -> str | None:
    """A field that `include` names in full is a feature whatever it looks like."""
    names = {name, name.removesuffix(RATE)}
    if any(roles.matches(each, settings.exclude) for each in names):
        return EXCLUDED
    if not names.isdisjoint(settings.include):
        return None
    if settings.include and not any(roles.matches(each, settings.include) for each in names):
        return NOT_INCLUDED
    if name.endswith(RATE) or roles.matches(name, settings.states):
        return None
    if role := roles.role_of(name):
        return role
    if isinstance(value, str) and value.strip() in settings.missing:
        return None
    if (read := number(value)) is None:
        return TEXT
    if isinstance(value, str) and _PADDED_DIGITS.fullmatch(value):
        return roles.ID
    return roles.TIME if roles.is_moment(name, read, time) else None
