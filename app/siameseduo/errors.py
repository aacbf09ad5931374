"""The errors that a user can put right, or wait out."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import ValidationError


class InputError(ValueError):
    """A message, file or setting cannot be used. Its text is one line that names the cause."""


class BrokerError(Exception):
    """Kafka cannot be reached, or refuses what is needed. Its text is one line."""


class UnavailableError(Exception):
    """Something that decoding needs is down. The same records should be tried again later."""


def describe(error: "ValidationError") -> str:
    """Describe the first fault in one line, without the value, which may be a secret."""
    first = error.errors()[0]
    cause = "no such setting" if first["type"] == "extra_forbidden" else first["msg"]
    return f"{'.'.join(map(str, first['loc']))}: {cause.removeprefix('Value error, ')}"
