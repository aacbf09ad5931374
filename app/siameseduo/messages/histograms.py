"""A histogram as it is sent: by Prometheus a bucket to a series, and by OTLP all at once."""

import re
from collections.abc import Sequence
from math import isnan
from typing import NamedTuple

from msgspec import Struct

PERCENTILES = (50, 95, 99)
BUCKET, BOUND = "_bucket", "le"  # the ending of Prometheus's metric, and its label
_BUCKET = re.compile(rf"([^{{]+){BUCKET}\{{(?:(.*),)?{BOUND}=([^,}}]+)(?:,(.*))?\}}", re.DOTALL)


class Histogram(Struct, frozen=True):
    """How many observations were at most each bound. The bounds rise."""

    bounds: Sequence[float]
    counts: Sequence[float]
    start: float | None = 0.0  # of the counting, in epoch seconds. None for a delta.


class Bucket(NamedTuple):
    histogram: str  # with its other labels
    bound: float


def bucket_named(signal: str) -> Bucket | None:
    """Tell which histogram a series of Prometheus is a bucket of, if any.

    >>> bucket_named("wait_bucket{code=200,le=0.5,path=/}"), bucket_named("wait_count")
    (Bucket(histogram='wait{code=200,path=/}', bound=0.5), None)
    """
    if not (found := _BUCKET.fullmatch(signal)):
        return None
    try:
        bound, labels = float(found[3]), ",".join(filter(None, (found[2], found[4])))
    except ValueError:
        return None
    return None if isnan(bound) else Bucket(found[1] + f"{{{labels}}}" * bool(labels), bound)


def percentile_names(histogram: str, separator: str) -> list[str]:
    """Name a histogram's signals as its format names its count and sum.

    >>> percentile_names("wait{path=/}", "_")
    ['wait_p50{path=/}', 'wait_p95{path=/}', 'wait_p99{path=/}']
    """
    metric, brace, labels = histogram.partition("{")
    return [f"{metric}{separator}p{each}{brace}{labels}" for each in PERCENTILES]
