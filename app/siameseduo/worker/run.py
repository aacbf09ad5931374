"""A worker's life: start, run until a signal or a failure, stop."""

import asyncio
import gc
import logging
import os
import signal
import sys
import threading
import time
from contextlib import AsyncExitStack
from functools import partial
from itertools import count

from confluent_kafka.admin import AdminClient

from siameseduo.kafka.cluster.clients import connect, is_embedded
from siameseduo.kafka.state.follower import StateFollower
from siameseduo.kafka.state.layout import settle_layout, upgrade
from siameseduo.notify.channels import channels_of
from siameseduo.settings import Settings
from siameseduo.worker import startup, web
from siameseduo.worker.agents.label import LabelAgent
from siameseduo.worker.agents.repartition import RepartitionAgent
from siameseduo.worker.agents.runner import JOINING, Agents
from siameseduo.worker.agents.score import ScoreAgent
from siameseduo.worker.context import WorkerContext
from siameseduo.worker.faust_internals import GroupApp
from siameseduo.worker.health.lag import Lag
from siameseduo.worker.health.metrics import Metrics
from siameseduo.worker.health.probes import Health
from siameseduo.worker.heartbeat import send_heartbeats
from siameseduo.worker.model_limit import ModelLimit
from siameseduo.worker.notifications import send_notifications
from siameseduo.worker.outbox import Outbox
from siameseduo.worker.serving.feed import ReadingsFeed
from siameseduo.worker.serving.served_models import ServedModels

log = logging.getLogger(__name__)

_READING_STATE = "reading the state"
_STOP_SECONDS = 20


def run_worker(settings: Settings) -> None:
    """Returns after SIGTERM or SIGINT. Raises if the worker cannot go on."""
    admin = connect(settings)
    startup.check_methods(settings)
    channels_of(settings)  # a mistake in a route shows before anything starts
    startup.prepare_topics(admin, settings)
    if settings.start_from == "latest":
        startup.skip_old_readings(admin, settings)
    startup.compile_checks(settings)
    health = Health(settings.stall_timeout)
    threading.Thread(target=_watch, args=(health,), name="watchdog", daemon=True).start()
    # Each fetch makes thousands of short-lived objects and no cycles.
    gc.freeze()
    gc.set_threshold(100_000, 20, 20)
    gc.enable()
    sys.setswitchinterval(0.001)
    # Not asyncio.run: that would wait on tasks that Faust leaves behind.
    asyncio.new_event_loop().run_until_complete(_until_signal(settings, admin, health))


async def _until_signal(settings: Settings, admin: AdminClient, health: Health) -> None:
    async with AsyncExitStack() as stack:
        serving = asyncio.create_task(_serve(settings, admin, health, stack))
        for number in (signal.SIGTERM, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(number, serving.cancel)
        await asyncio.wait([serving])
        health.waiting("stopping")
        health.progress("stopping", _STOP_SECONDS / settings.stall_timeout)
        if not serving.cancelled():
            log.error("stopping: %s", serving.exception())
            serving.result()
    log.info("stopped")


async def _serve(
    settings: Settings, admin: AdminClient, health: Health, stack: AsyncExitStack
) -> None:
    embedded, metrics = is_embedded(admin), Metrics()
    wait_ms = 10 if embedded else 100  # a real broker answers as soon as it has a record
    if embedded:  # it soon drops old records, so the console could not read the trainer's later
        follower = StateFollower(settings, lambda part: True, wait_ms)
    else:
        follower = StateFollower(settings, wait_ms=wait_ms)
    health.waiting(_READING_STATE)
    site = web.application(settings, admin, follower, health, metrics)
    runner, url = await web.serve(site, settings.web)
    stack.push_async_callback(runner.cleanup)
    log.info("listening on %s%s", url, settings.console.path and f"{settings.console.path}/")

    health.progress(_READING_STATE, patience=5)
    follower.start()
    stack.callback(follower.close)
    while not await asyncio.to_thread(follower.wait_for, lambda: follower.caught_up, 0.5):
        pass
    homes = await asyncio.to_thread(settle_layout, admin, settings, follower.own)
    health.done(_READING_STATE)
    await _stand_by(admin, settings, follower)
    health.waiting(JOINING)

    outbox, model_limit = (
        Outbox(settings, homes, metrics),
        ModelLimit(follower, settings.max_models),
    )
    trimmer = None if embedded else admin
    context = WorkerContext(
        settings, model_limit, outbox, metrics, health, trimmer, threading.Event()
    )
    lag = Lag(settings.topics, metrics)
    app = GroupApp(settings, wait_ms, lag.note_reset)
    models = ServedModels(context, follower)
    app.fetch_size = models.fetch_size
    feed = ReadingsFeed(app, context, models, follower, homes)
    scorer, labeller = (
        ScoreAgent(context, feed, models),
        LabelAgent(settings, admin, follower, outbox),
    )
    repartitioner = partial(RepartitionAgent, context, app.is_member, admin, follower)
    agents = Agents(app, context, scorer, labeller, repartitioner, homes)
    stack.push_async_callback(app.stop)
    stack.push_async_callback(agents.stop)
    jobs = [app.start(), agents.run(), feed.watch(), lag.measure(app, agents.positions)]
    jobs.append(send_heartbeats(settings, follower, outbox, health, models.troubles))
    jobs.append(_mind(follower, health))
    bound = settings.model_copy(update={"web": url.removeprefix("http://")})  # the port may be 0
    jobs.append(send_notifications(bound, app, follower, metrics))
    tasks = [asyncio.create_task(job) for job in jobs]
    try:
        await asyncio.gather(*tasks)
    finally:
        for task in tasks:
            task.cancel()


async def _stand_by(admin: AdminClient, settings: Settings, follower: StateFollower) -> None:
    """It counts as ready meanwhile, or a rolling update would never stop the old workers."""
    for looks in count():
        if await asyncio.to_thread(upgrade, admin, settings, follower.own):
            return
        if not looks:
            log.info("standing by until the workers of an earlier release have stopped")
        await asyncio.sleep(0.5)


async def _mind(follower: StateFollower, health: Health) -> None:
    while not follower.failure:
        health.progress("the event loop")
        await asyncio.sleep(0.5)
    raise follower.failure


def _watch(health: Health) -> None:
    """Exit when stuck, so that a supervisor starts the worker again. Nothing needs saving."""
    while True:
        before = time.monotonic()
        time.sleep(0.5)
        if (overslept := time.monotonic() - before - 0.5) > 2:
            health.excuse(overslept)
        if causes := health.stalled():
            log.critical("exiting: %s", "; ".join(causes))
            os._exit(1)
