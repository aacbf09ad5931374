"""Which models there are, and whether there is room for another."""

import threading
import time

from siameseduo.kafka.state.follower import StateFollower
from siameseduo.kafka.state.stored import check_room
from siameseduo.model.parts import WEIGHTS

_SECONDS_TO_ARRIVE = 60


class ModelLimit:
    def __init__(self, follower: StateFollower, limit: int) -> None:
        self._follower, self._limit = follower, limit
        self._coming: dict[str, float] = {}  # when each was admitted here, until the state has it
        self._lock = threading.Lock()

    def admit(self, model: str) -> None:
        with self._lock:
            if model in self._coming or self._follower.packed(model, WEIGHTS):
                return
            check_room(model, self._count(), self._limit)
            self._coming[model] = time.monotonic()

    def release(self, model: str) -> None:
        """Nothing came of it."""
        with self._lock:
            self._coming.pop(model, None)

    def _count(self) -> int:
        """Too high, and quick, until it nears the limit."""
        named = self._follower.models()  # deleted models too
        if (most := len(self._coming) + len(named)) < self._limit:
            return most
        stored = {model for model in named if self._follower.packed(model, WEIGHTS)}
        oldest = time.monotonic() - _SECONDS_TO_ARRIVE
        self._coming = {m: at for m, at in self._coming.items() if m not in stored and at > oldest}
        return len(self._coming) + len(stored)
