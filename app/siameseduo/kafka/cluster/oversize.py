"""Compresses a record that is passed on with more headers, if it would then be too large."""

import zlib
from collections.abc import Sequence
from typing import Any

from siameseduo.kafka.cluster.clients import VALUE_BYTES
from siameseduo.limits import MESSAGE_BYTES

ENCODING = "siameseduo.encoding", b"zlib"  # the first header of a record whose value is compressed

Headers = Sequence[tuple[str, Any]]


def size_of(key: bytes | None, value: bytes | None, headers: Headers) -> int:
    """At most so many bytes of a record are these."""
    own = sum(4 * len(name) + len(text or b"") + 8 for name, text in headers) if headers else 0
    return len(key or b"") + len(value or b"") + own


def deflated(
    key: bytes | None, value: bytes | None, headers: list[tuple[str, Any]]
) -> tuple[bytes | None, list[tuple[str, Any]]]:
    """Give the value and the headers to send.

    >>> value, headers = deflated(None, sent := b"0" * 1_000_000, [])
    >>> len(value) < 10_000, inflated(value, headers) == (sent, [])
    (True, True)
    """
    if value and len(value) <= MESSAGE_BYTES and size_of(key, value, headers) > VALUE_BYTES:
        return zlib.compress(value, 1), [ENCODING, *headers]
    return value, headers


def inflated(value: bytes | None, headers: Headers) -> tuple[bytes | None, list[tuple[str, Any]]]:
    """Give the value and the headers as they were. Raises ValueError if they are damaged."""
    if not headers or tuple(headers[0]) != ENCODING:
        return value, list(headers)
    try:
        return zlib.decompressobj().decompress(value or b"", MESSAGE_BYTES + 1), list(headers[1:])
    except zlib.error as error:
        raise ValueError(error) from None
