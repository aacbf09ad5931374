"""Tells the deployment, through the state, that this worker runs and how it is set."""

import asyncio
import time
import uuid
from collections.abc import Callable, Mapping

from siameseduo.kafka.state.follower import StateFollower
from siameseduo.kafka.state.heartbeats import EVERY, WORKER, Heartbeat
from siameseduo.settings import Settings
from siameseduo.storage.packing import pack
from siameseduo.worker.health.probes import Health
from siameseduo.worker.outbox import Outbox

_FORGET_AFTER = 3600  # seconds; a worker that was killed could not remove its own
_FOLLOWING = "following the state"
WORKER_ID = uuid.uuid4().hex


async def send_heartbeats(
    settings: Settings,
    follower: StateFollower,
    outbox: Outbox,
    health: Health,
    troubles: Mapping[str, str],
    leads: Callable[[], bool] = lambda: False,
) -> None:
    """Until cancelled. One that does not come back shows that new weights would not either."""
    own, beat = WORKER + WORKER_ID, Heartbeat.of(settings, {}, 0)
    heard, awaited = None, False
    try:
        while True:
            now = time.time()
            if (newest := follower.own.get(own)) != heard:
                heard, awaited = newest, False
                health.done(_FOLLOWING)
            if now - beat.at >= EVERY or (beat.troubles, beat.leads) != (troubles, leads()):
                beat.at, beat.troubles, beat.leads = now, dict(troubles), leads()
                outbox.state(own, pack(beat))
                if not awaited:
                    awaited = True
                    health.progress(_FOLLOWING, patience=5)
                for id, other in WORKER.all_in(dict(follower.own)).items():
                    if now - other.at > _FORGET_AFTER:
                        outbox.state(WORKER + id, None)
            await asyncio.sleep(1)
    finally:
        health.done(_FOLLOWING)
        outbox.state(own, None)
