"""A worker's life: start, run until a signal or a failure, stop."""

import asyncio
import faulthandler
import gc
import logging
import os
import signal
import sys
import threading
import time
from collections.abc import Coroutine
from contextlib import AsyncExitStack
from functools import partial
from typing import Any

from aiohttp.web import Application
from confluent_kafka.admin import AdminClient

from siameseduo.kafka.cluster.clients import connect, is_embedded
from siameseduo.kafka.cluster.topics import readings_partitions
from siameseduo.kafka.state.changelog import ChangelogWriter
from siameseduo.kafka.state.follower import StateFollower
from siameseduo.kafka.state.layout import claim_format, settle_layout
from siameseduo.notify.channels import channels_of
from siameseduo.notify.past import note_first_start
from siameseduo.settings import Settings
from siameseduo.worker import startup, web
from siameseduo.worker.agents.label import LabelAgent
from siameseduo.worker.agents.repartition import RepartitionAgent
from siameseduo.worker.agents.runner import JOINING, Agents
from siameseduo.worker.agents.score import ScoreAgent
from siameseduo.worker.context import ModelLimit, WorkerContext
from siameseduo.worker.faust_internals import GroupApp
from siameseduo.worker.health.lag import Lag
from siameseduo.worker.health.metrics import Metrics
from siameseduo.worker.health.probes import Health
from siameseduo.worker.health.rules import point_out_unmatched
from siameseduo.worker.heartbeat import send_heartbeats
from siameseduo.worker.notifications import send_notifications
from siameseduo.worker.outbox import Outbox
from siameseduo.worker.serving.checkpoint import Checkpointer
from siameseduo.worker.serving.feed import ReadingsFeed
from siameseduo.worker.serving.served_models import ServedModels

log = logging.getLogger(__name__)

_READING_STATE = "reading the state"
_STOP_SECONDS = 20
# How long a fetch may wait. A real broker answers as soon as it has a record.
_WAIT_MS, _EMBEDDED_WAIT_MS = 100, 10


def run_worker(settings: Settings) -> None:
    """Returns after SIGTERM or SIGINT. Raises if the worker cannot go on."""
    faulthandler.enable(2)  # or a crash in compiled code would leave no trace
    admin = connect(settings)
    startup.check_methods(settings)
    channels_of(settings)  # a mistake in a route shows before anything starts
    startup.prepare_topics(admin, settings)
    if settings.start_from == "latest":
        startup.skip_old_readings(admin, settings)
    elif settings.notify.routes:
        note_first_start(settings, readings_partitions(admin, settings), time.time())
    startup.compile_checks(settings)
    health = Health(settings.stall_timeout)
    threading.Thread(target=_exit_when_stuck, args=(health,), name="watchdog", daemon=True).start()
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
    """1. Answer probes. 2. Read the stored state. 3. Join the group, and run every job."""
    metrics, follower = Metrics(), _follower(settings, admin)
    health.waiting(_READING_STATE)
    url = await _listen(
        web.application(settings, admin, follower, health, metrics), settings, stack
    )
    stack.callback(follower.close)
    homes = await _read_state(settings, admin, follower, health)
    context = WorkerContext(
        settings,
        ModelLimit(follower, settings.max_models),
        Outbox(settings, homes, metrics),
        metrics,
        health,
        admin=None if is_embedded(admin) else admin,
    )
    jobs = _jobs(context, admin, follower, homes, url, stack)
    tasks = [asyncio.create_task(job) for job in jobs]
    try:
        await asyncio.gather(*tasks)
    finally:
        for task in tasks:
            task.cancel()


def _follower(settings: Settings, admin: AdminClient) -> StateFollower:
    if is_embedded(admin):  # it soon drops old records, so the console could not read them later
        return StateFollower(settings, lambda part: True, _EMBEDDED_WAIT_MS)
    return StateFollower(settings, wait_ms=_WAIT_MS)


async def _listen(site: Application, settings: Settings, stack: AsyncExitStack) -> str:
    runner, url = await web.serve(site, settings.web)
    stack.push_async_callback(runner.cleanup)
    log.info("listening on %s%s", url, settings.console.path and f"{settings.console.path}/")
    return url


async def _read_state(
    settings: Settings, admin: AdminClient, follower: StateFollower, health: Health
) -> int:
    """Gives the number of partitions that the models are spread over."""
    health.progress(_READING_STATE, patience=5)
    follower.start()
    while not await asyncio.to_thread(follower.wait_for, lambda: follower.caught_up, 0.5):
        pass
    homes = await asyncio.to_thread(settle_layout, admin, settings, follower.own)
    await asyncio.to_thread(claim_format, admin, settings, follower.own)
    health.waiting(JOINING)
    health.done(_READING_STATE)
    return homes


def _jobs(
    context: WorkerContext,
    admin: AdminClient,
    follower: StateFollower,
    homes: int,
    url: str,
    stack: AsyncExitStack,
) -> list[Coroutine[Any, Any, object]]:
    """The agents, and all that runs beside them until the worker stops."""
    settings, metrics, health = context.settings, context.metrics, context.health
    lag, models = Lag(settings.topics, metrics), ServedModels(context, follower)
    app = GroupApp(
        settings, _EMBEDDED_WAIT_MS if context.admin is None else _WAIT_MS, lag.note_reset
    )
    app.fetch_size = models.fetch_size
    writer = ChangelogWriter(settings, homes, is_inline=context.admin is None)
    checkpointer = Checkpointer(writer, follower, models.paged)
    feed = ReadingsFeed(app, context, models, checkpointer, follower, homes)
    agents = Agents(
        app,
        context,
        ScoreAgent(context, feed, models),
        LabelAgent(settings, admin, follower, context.outbox),
        checkpointer,
        partial(RepartitionAgent, context, app.is_member, admin, follower),
        homes,
    )
    stack.push_async_callback(app.stop)
    stack.push_async_callback(agents.stop)
    bound = settings.model_copy(update={"web": url.removeprefix("http://")})  # the port may be 0

    def leads() -> bool:
        return (settings.topics.journal, 0) in app.assigned()

    return [
        app.start(),
        agents.run(),
        feed.watch(),
        lag.measure(app, agents.positions),
        send_heartbeats(settings, follower, context.outbox, health, models.troubles, leads),
        send_notifications(bound, leads, follower, metrics),
        point_out_unmatched(settings, follower),
        _watch_follower(follower, health),
    ]


async def _watch_follower(follower: StateFollower, health: Health) -> None:
    while not follower.failure:
        health.progress("the event loop")
        await asyncio.sleep(0.5)
    raise follower.failure


def _exit_when_stuck(health: Health) -> None:
    """Exit when stuck, so that a supervisor starts the worker again. Nothing needs saving."""
    while True:
        before = time.monotonic()
        time.sleep(0.5)
        if (overslept := time.monotonic() - before - 0.5) > 2:
            health.excuse(overslept)
        if causes := health.stalled():
            log.critical("exiting: %s", "; ".join(causes))
            os._exit(1)
