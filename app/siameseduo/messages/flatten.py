"""Nested objects and arrays as one level of fields with dotted names."""

from base64 import b64decode
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from siameseduo.errors import InputError
from siameseduo.limits import FIELDS, NAME_LENGTH, NESTING

_SCALARS = {float, int, str, bool, type(None)}
_WIDE = 16  # fields


def flatten(value: Mapping[str, Any]) -> dict[str, Any]:
    """Turn nested objects and arrays into fields with dotted names.

    >>> flatten({"motor": {"rpm": 1200}, "axes": [0.1, 0.2]})
    {'motor.rpm': 1200, 'axes.0': 0.1, 'axes.1': 0.2}
    """
    if _WIDE < len(value) <= FIELDS and type(value) is dict and _is_flat(value):
        return dict(value)
    flat: dict[str, Any] = {}
    _add(flat, "", value, 1)
    return flat


def _is_flat(value: dict[str, Any]) -> bool:
    """With no loop in Python, since a wide reading has thousands of fields."""
    has_plain_names = set(map(type, value)) == {str} and max(map(len, value)) <= NAME_LENGTH
    return has_plain_names and _SCALARS.issuperset(map(type, value.values()))


def _add(
    flat: dict[str, Any], prefix: str, value: Mapping[str, Any] | Sequence[Any], depth: int
) -> None:
    if depth > NESTING:
        raise InputError(f"fields are nested deeper than the limit of {NESTING}")
    if len(flat) + len(value) > FIELDS:
        raise InputError(f"a reading has more fields than the limit of {FIELDS}")
    for key, item in value.items() if isinstance(value, Mapping) else enumerate(value):
        name = f"{prefix}{key}"
        if len(name) > NAME_LENGTH:
            raise InputError(f"a field's name is longer than the limit of {NAME_LENGTH} characters")
        if type(item) not in _SCALARS:
            item = item.tolist() if isinstance(item, np.ndarray | np.generic) else item
            item = _as_decimal(item) if type(item) is dict and "scale" in item else item
            if isinstance(item, Mapping | list | tuple):
                _add(flat, f"{name}.", item, depth + 1)
                continue
        if name in flat:
            raise InputError(f"two fields are both named {name!r}")
        flat[name] = item


def decimal(unscaled: str | bytes, scale: Any) -> float:
    """Java's BigDecimal, as Kafka Connect sends it: its bytes, perhaps in Base64."""
    digits = b64decode(unscaled, validate=True) if isinstance(unscaled, str) else unscaled
    return float(f"{int.from_bytes(digits, signed=True)}e{-int(scale)}")


def _as_decimal(item: dict[str, Any]) -> Any:
    """Debezium's VariableScaleDecimal with no schema, or Confluent's Decimal in Protobuf."""
    value = item.get("value")
    if item.keys() <= {"scale", "value", "precision"} and isinstance(value, str):
        with suppress(TypeError, ValueError, OverflowError):
            return item if value.isdecimal() else decimal(value, item["scale"])
    return item
