"""Nested objects and arrays as one level of fields with dotted names."""

from typing import Any

from siameseduo.errors import InputError

MAX_DEPTH = 32
MAX_FIELDS = 100_000


def flatten(value: dict[str, Any] | list[Any]) -> dict[str, Any]:
    """
    >>> flatten({"motor": {"rpm": 1200}, "axes": [0.1, 0.2]})
    {'motor.rpm': 1200, 'axes.0': 0.1, 'axes.1': 0.2}
    """
    flat: dict[str, Any] = {}
    _add(flat, "", value, 1)
    return flat


def _add(flat: dict[str, Any], prefix: str, value: dict[str, Any] | list[Any], depth: int) -> None:
    if depth > MAX_DEPTH:
        raise InputError(f"fields are nested more than {MAX_DEPTH} deep")
    if len(flat) + len(value) > MAX_FIELDS:
        raise InputError(f"a reading has more than {MAX_FIELDS:,} fields")
    for key, item in value.items() if isinstance(value, dict) else enumerate(value):
        name = f"{prefix}{key}"
        if isinstance(item, dict | list):
            _add(flat, f"{name}.", item, depth + 1)
        elif name in flat:
            raise InputError(f"two fields are both named {name!r}")
        else:
            flat[name] = item
