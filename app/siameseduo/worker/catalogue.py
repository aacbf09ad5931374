"""Which models there are, and whether there is room for another."""

from siameseduo.errors import InputError
from siameseduo.kafka.follower import StateFollower
from siameseduo.model.model import WEIGHTS


class Catalogue:
    def __init__(self, follower: StateFollower, limit: int) -> None:
        self._follower, self._limit = follower, limit
        self._coming: set[str] = set()  # admitted here, and not yet in the state

    def admit(self, model: str) -> None:
        if model in self._coming or self._follower.packed(model, WEIGHTS):
            return
        if len(self._coming) + len(self._follower.models()) >= self._limit:
            stored = {m for m in self._follower.models() if self._follower.packed(m, WEIGHTS)}
            self._coming -= stored
            if len(self._coming) + len(stored) >= self._limit:
                raise InputError(
                    f"model {model!r} is past the limit of {self._limit} models (max_models)"
                )
        self._coming.add(model)

    def release(self, model: str) -> None:
        """Nothing came of it."""
        self._coming.discard(model)
