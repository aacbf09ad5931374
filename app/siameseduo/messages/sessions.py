"""The features of a device that reports by exception: its birth, its changes and its death."""

import re
from collections.abc import Mapping
from typing import Any

# By a metric's alias or name: its name, and its bits if it is a signed integer.
Declared = Mapping[str, tuple[str, int]]
SESSION, _NO_SIGNALS = "bdSeq", ("Node Control/", "Device Control/", "Properties/")
_ALIAS = re.compile(r"#\d+(/|$)")


class Changes(dict[str, Any]):
    """By name, or by `#ALIAS`."""

    def named(self, declared: Declared) -> tuple[dict[str, Any], str | None]:
        """Those that can be named, and the first alias that cannot."""
        values, unknown = {}, None
        for key, value in self.items():
            if key not in declared and _ALIAS.match(key):
                unknown = unknown or key
            else:
                name, bits = declared.get(key, (key, 0))
                if name != SESSION and not name.startswith(_NO_SIGNALS):
                    values[name] = signed(value, bits)
        return values, unknown


class Birth(Changes):
    """Every metric's value."""

    declared: Declared = {}
    session: int | None = None


class Death(Changes):
    """It has no values. A node's is that of its devices too."""

    session: int | None = None


def signed(value: Any, bits: int) -> Any:
    """
    >>> signed(0xFFFFFFFE, 16), signed(0xFFFE, 16), signed(-2, 16), signed(0xFFFE, 0)
    (-2, -2, -2, 65534)
    """
    if not bits or type(value) is not int:
        return value
    half = 1 << bits - 1
    return (value + half) % (2 * half) - half
