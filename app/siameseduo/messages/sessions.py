"""The features of a device that reports by exception: its birth, its changes and its death."""

import re
from collections.abc import Collection, Mapping
from typing import Any

# By a metric's alias or name: its name, and its bits if it is a signed integer.
Declared = Mapping[str, tuple[str, int]]
SESSION, _NO_SIGNALS = "bdSeq", ("Node Control/", "Device Control/", "Properties/")
_ALIAS = re.compile(r"#\d+(/|$)")


class Changes(dict[str, Any]):
    """The values that a device reports, each under its metric's name or its `#ALIAS`."""

    unsure: Collection[str] = ()  # integers that are negative if their type has a sign

    def named(self, declared: Declared) -> tuple[dict[str, Any], str | None]:
        """Give the values by name, and the first alias that no birth has declared."""
        values, unknown = {}, None
        for key, value in self.items():
            if (key not in declared and _ALIAS.match(key)) or (key in self.unsure and not declared):
                unknown = unknown or key
            else:
                name, bits = declared.get(key, (key, 0))
                if name != SESSION and not name.startswith(_NO_SIGNALS):
                    values[name] = signed(value, bits)
        return values, unknown


class Birth(Changes):
    """A device's first message of a session, with every metric's value, alias and type."""

    declared: Declared = {}
    session: int | None = None


class History(Changes):
    """Values that a device stored while it was cut off, and sends after its present ones."""


class Death(Changes):
    """The end of a device's session, with no values. A node's death is that of its devices too."""

    session: int | None = None


def signed(value: Any, bits: int) -> Any:
    """Read an integer as two's complement in so many bits. With 0 bits it stays as it is.

    >>> signed(0xFFFFFFFE, 16), signed(0xFFFE, 16), signed(-2, 16), signed(0xFFFE, 0)
    (-2, -2, -2, 65534)
    """
    if not bits or type(value) is not int:
        return value
    half = 1 << bits - 1
    return (value + half) % (2 * half) - half
