"""Notices when the settings make one signal of two series, whose values would then alternate."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass
from math import inf
from typing import Any

from siameseduo.errors import InputError

_MOST_SIGNALS = 200_000
_STEPS_UNTIL_GONE, _FIRST_STEP = 2, 300.0

# What tells a series from others with the same signal: each field's path and value.
Identity = Mapping[str, Any]


@dataclass(slots=True)
class _Owner:
    identity: Identity
    time: float
    step: float = _FIRST_STEP  # between its last two values
    rival_time: float = -inf  # when another series last gave the signal a value
    is_shared: bool = False  # it has come again since a rival did


class SignalOwners:
    """Remembers which series gives each signal its values, and refuses a second one beside it.

    A series that follows another, as after a restart or a failover, simply takes its place.

    >>> owners = SignalOwners()
    >>> owners.admit("", "shop", "up", {"labels.job": "ping"}, 60, by_turns=True)
    >>> owners.admit("", "shop", "up", {"labels.job": "web"}, 90, by_turns=True)
    >>> owners.has_rival("", "shop", "up")
    True
    """

    def __init__(self) -> None:
        self._owners: dict[Hashable, _Owner] = {}
        self.on_rival: Callable[[], None] = lambda: None

    def admit(
        self, model: str, source: str, signal: str, identity: Identity, time: float, by_turns: bool
    ) -> None:
        """Two series clash if they have the same time, or with `by_turns`, if they alternate."""
        owner = self._owners.get(key := (model, source, signal))
        if owner and owner.identity == identity:
            if time > owner.time:
                owner.is_shared |= owner.time <= owner.rival_time <= time
                owner.time, owner.step = time, time - owner.time
            return
        if owner:
            if owner.rival_time == -inf:
                self.on_rival()
            is_there = by_turns and 0 <= time - owner.time <= _STEPS_UNTIL_GONE * owner.step
            is_first, owner.rival_time = owner.rival_time < owner.time, time
            if time == owner.time or (is_there and owner.is_shared):
                raise _clash(source, signal, owner.identity, identity)
            if is_there or (by_turns and is_first):
                return
        if len(self._owners) == _MOST_SIGNALS:
            self._owners.clear()
        self._owners[key] = _Owner(identity, time)

    def has_rival(self, model: str, source: str, signal: str) -> bool:
        owner = self._owners.get((model, source, signal))
        return owner is not None and owner.rival_time > -inf


def _clash(source: str, signal: str, first: Identity, second: Identity) -> InputError:
    field = min(name for name in {*first, *second} if first.get(name) != second.get(name))
    advice = f"to tell them apart, add {field} to input.source"
    return InputError(f"two series give {source!r} the signal {signal!r}; {advice}")
