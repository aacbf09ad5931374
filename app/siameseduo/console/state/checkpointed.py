"""What the checks knew of one source at its last checkpoint, which may be an hour old."""

from collections import Counter

import numpy as np

from siameseduo.checks.drift.check import SignalHistory
from siameseduo.learning.method import Floats
from siameseduo.monitor.checks import Checks
from siameseduo.monitor.sources import SourceState
from siameseduo.settings.model import ModelSettings
from siameseduo.signals import kinds
from siameseduo.signals.trends import Trend


class Checkpointed:
    """One source's stored state, opened by checks of its own so that it can be read."""

    def __init__(self, name: str, state: SourceState, settings: ModelSettings) -> None:
        self._checks = Checks(settings, lambda part: None, Counter(), offline=True)
        self.state, self._signals = state, self._checks.table.add(name, state.learned)
        self.names, self.words = self._signals.layout.places, self._signals.words

    def has_role(self, name: str, roles: int) -> bool:
        """See signals/kinds.py."""
        table = self._checks.table
        return name in self.names and bool(
            table.roles[table.span(self._signals)][self.names[name]] & roles
        )

    def history(self, name: str) -> SignalHistory:
        """Empty for a state, whose words have no mean, and where nothing checks for drift."""
        if self._checks.drift is None or name not in self.names or name in self.words:
            return SignalHistory([], [], None, self.has_role(name, kinds.KNOWN_TOTAL))
        return self._checks.drift.history_of(self._signals, name)

    def band(self, name: str) -> Floats | None:
        """The expected low and high in each hour of the week, once that has been learned."""
        if self._checks.usual is None or name not in self.names or name in self.words:
            return None
        band = self._checks.usual.band(self._signals, name)
        return band if np.isfinite(band).all() else None

    def recent(self) -> Trend:
        """Its last points, of the signals that moved most."""
        return self.state.trend.trend(self._signals.names).narrowed()


def rises(times: Floats, totals: Floats) -> Floats:
    """A running total's rise a second. NaN at its first value, and where it started again.

    >>> rises(np.arange(5.0), np.array([10, 12, np.nan, 18, 1])).tolist()
    [nan, 2.0, nan, 3.0, nan]
    """
    found, known = np.full(len(times), np.nan), np.flatnonzero(np.isfinite(totals))
    with np.errstate(all="ignore"):
        found[known[1:]] = np.diff(totals[known]) / np.diff(times[known])
        return np.where(np.isfinite(found) & (found >= 0), found, np.nan)
