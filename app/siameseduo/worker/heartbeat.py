"""Tells the deployment, through the state, that this worker runs and how it is set."""

import asyncio
import time
import uuid
from collections.abc import Mapping

from siameseduo.kafka.follower import StateFollower
from siameseduo.kafka.heartbeats import EVERY, WORKER, Heartbeat
from siameseduo.settings import Settings
from siameseduo.storage.packing import pack
from siameseduo.worker.outbox import Outbox

_FORGET_AFTER = 3600  # seconds; a worker that was killed could not remove its own


async def send_heartbeats(
    settings: Settings, follower: StateFollower, outbox: Outbox, troubles: Mapping[str, str]
) -> None:
    """Until cancelled."""
    own, beat = f"{WORKER}{uuid.uuid4().hex}", Heartbeat.of(settings, {}, 0)
    try:
        while True:
            now = time.time()
            if now - beat.at >= EVERY or beat.troubles != troubles:
                beat.at, beat.troubles = now, dict(troubles)
                outbox.state(None, own, pack(beat))
                for id, other in WORKER.all_in(stored := dict(follower.own)).items():
                    if now - other.at > _FORGET_AFTER:
                        outbox.state(None, WORKER + id, None, len(stored[WORKER + id]))
            await asyncio.sleep(1)
    finally:
        outbox.state(None, own, None, len(follower.own.get(own, b"1")))
