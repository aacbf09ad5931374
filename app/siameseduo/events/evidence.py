"""What the scoring half shows with an update, and the share of that which an event keeps."""

from collections.abc import Sequence

import numpy as np
from msgspec import Struct

from siameseduo.learning.method import Floats
from siameseduo.signals.trends import SIGNALS, Trend

_SENT_WHOLE = 64  # signals; of more, only some are sent
_FIRST_KEPT = 6  # signals, which leaves room for some that join later


class Evidence(Struct, omit_defaults=True):
    """A source as it was at the reading that caused an update."""

    signals: Trend | None = None
    features: Trend | None = None  # the classifier's, before any baseline
    reading: str = ""  # its id
    row: bytes = b""  # as the classifier saw it, if the reading made one
    abnormal: bool = False  # what the classifier said of that

    @property
    def size(self) -> int:
        return sum(len(trend.points) for trend in (self.signals, self.features) if trend)

    def fits(self, width: int) -> bool:
        return len(self.row) == 8 * width

    @property
    def values(self) -> Floats:
        return np.frombuffer(self.row, "<f8").copy()


def sendable(trend: Trend | None, wanted: Sequence[Sequence[str]]) -> Trend | None:
    """Of a wide source, only the first few signals that each finding names."""
    if trend is None or len(trend.names) <= _SENT_WHOLE:
        return trend
    names = [name for names in wanted for name in names[:SIGNALS] if name in trend.names]
    return trend.only(
        dict.fromkeys([*names, *(() if all(wanted) and names else trend.narrowed().names)])
    )


def kept_trend(kept: Trend | None, shown: Trend, wanted: Sequence[str]) -> Trend:
    """An event's trend, with what was shown. It has the signals named, or else those that moved."""
    named = [name for name in wanted if name in shown.names]
    if kept is None:
        kept = Trend((named or [name for name in shown.narrowed().names if name])[:_FIRST_KEPT])
    elif joined := [name for name in named[:3] if name not in kept.names]:
        kept = kept.only([*kept.names, *joined][:SIGNALS])
    return kept.extended(shown)
