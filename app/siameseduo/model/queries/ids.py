"""A query has its reading's id, unless another reading has had that."""

from zlib import crc32

import numpy as np

from siameseduo.learning.method import Candidate
from siameseduo.limits import NAME_LENGTH
from siameseduo.model.queries.log import LoggedReading


def is_same_reading(one: Candidate, other: Candidate | LoggedReading) -> bool:
    """A message that is sent again may get a new time from Kafka."""
    if (one.source, one.time) == (other.source, other.time):
        return True
    return np.array_equal(one.features, other.features, equal_nan=True)


def distinct_id(id: str, source: str, time: float) -> str:
    """
    >>> distinct_id("0", "plug-1", 1741075200.5)
    '0@1741075200.5-86afe1f0'
    """
    ending = f"@{time!r}-{crc32(source.encode(errors='replace')):08x}"
    return id[: NAME_LENGTH - len(ending)] + ending
