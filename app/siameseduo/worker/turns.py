"""Scoring and reading reports are many small steps. Side by side they would mostly pass the GIL."""

import asyncio
import threading
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

_PATIENCE, _LOOK_EVERY = 0.5, 0.004


class Turns:
    def __init__(self) -> None:
        self.lock = threading.Lock()  # an owner holds it while it reads reports

    @asynccontextmanager
    async def scoring(self) -> AsyncIterator[None]:
        """It waits for an owner only so long."""
        deadline = time.monotonic() + _PATIENCE
        while not (is_held := self.lock.acquire(blocking=False)) and time.monotonic() < deadline:
            await asyncio.sleep(_LOOK_EVERY)
        try:
            yield
        finally:
            if is_held:
                self.lock.release()
