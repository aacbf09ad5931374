import asyncio
from contextlib import closing

from siameseduo.kafka.state.follower import StateFollower
from siameseduo.worker.health.metrics import Metrics
from siameseduo.worker.health.probes import Health
from siameseduo.worker.heartbeat import send_heartbeats
from siameseduo.worker.outbox import Outbox
from tests.brokers.deployment import eventually


def test_a_worker_is_stalled_for_as_long_as_it_does_not_follow_the_state(deployment):
    deployment.create_topics()
    settings, health = deployment.settings, Health(0.01)
    follower, outbox = StateFollower(settings), Outbox(settings, 1, Metrics())

    async def scenario():
        beating = asyncio.create_task(send_heartbeats(settings, follower, outbox, health, {}))
        (cause,) = await asyncio.to_thread(eventually, health.stalled)
        assert "no progress in following the state" in cause
        assert await outbox.acknowledged(60)
        assert health.stalled()
        follower.start()
        with closing(follower):
            await asyncio.to_thread(eventually, lambda: not health.stalled())
        assert not beating.done()
        await asyncio.to_thread(eventually, health.stalled)
        beating.cancel()

    asyncio.run(scenario())
