"""What a worker's agents share."""

import asyncio
import threading
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

from confluent_kafka.admin import AdminClient

from siameseduo.kafka.state.follower import StateFollower
from siameseduo.kafka.state.stored import check_room
from siameseduo.model.parts import WEIGHTS
from siameseduo.settings import Settings
from siameseduo.worker.health.metrics import Metrics
from siameseduo.worker.health.probes import Health
from siameseduo.worker.outbox import Outbox

_SECONDS_TO_ARRIVE = 60  # in the state, for a model that has been admitted
_TURN_PATIENCE, _LOOK_EVERY = 0.5, 0.004


class ModelLimit:
    """Keeps the deployment within `max_models`, counting models that are not yet stored."""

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
        """Give up the place of a model that nothing came of."""
        with self._lock:
            self._coming.pop(model, None)

    def _count(self) -> int:
        """The number of models. Far from the limit, a quick estimate that is too high will do."""
        named = self._follower.models()  # deleted models too
        if (most := len(self._coming) + len(named)) < self._limit:
            return most
        stored = {model for model in named if self._follower.packed(model, WEIGHTS)}
        oldest = time.monotonic() - _SECONDS_TO_ARRIVE
        self._coming = {m: at for m, at in self._coming.items() if m not in stored and at > oldest}
        return len(self._coming) + len(stored)


class Turns:
    """Lets the score agent and the learn agents take turns.

    Scoring and reading reports are many small steps. Side by side they would mostly pass the GIL.
    """

    def __init__(self) -> None:
        self.lock = threading.Lock()  # an owner holds it while it reads reports

    @asynccontextmanager
    async def scoring(self) -> AsyncIterator[None]:
        """The score agent's turn. It waits for a learn agent only so long."""
        deadline = time.monotonic() + _TURN_PATIENCE
        while not (is_held := self.lock.acquire(blocking=False)) and time.monotonic() < deadline:
            await asyncio.sleep(_LOOK_EVERY)
        try:
            yield
        finally:
            if is_held:
                self.lock.release()


@dataclass(frozen=True)
class WorkerContext:
    settings: Settings
    model_limit: ModelLimit
    outbox: Outbox
    metrics: Metrics
    health: Health
    admin: AdminClient | None  # None on the embedded broker, which takes no admin calls
    settled: threading.Event = field(default_factory=threading.Event)  # clear during a rebalance
    turns: Turns = field(default_factory=Turns)
