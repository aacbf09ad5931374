"""Runs a sender for each route. The worker that has the journal's first partition is on duty."""

import asyncio
import logging
import time
from collections.abc import Callable

from siameseduo.console.state.view import View
from siameseduo.kafka.state.follower import StateFollower
from siameseduo.kafka.state.heartbeats import WORKER
from siameseduo.notify.channels import Channel, channels_of
from siameseduo.notify.duty import stands_in
from siameseduo.notify.sender import DigestSender, EventSender, Sender
from siameseduo.settings import Settings
from siameseduo.worker.health.metrics import Metrics
from siameseduo.worker.heartbeat import WORKER_ID

log = logging.getLogger(__name__)


async def send_notifications(
    settings: Settings,
    leads: Callable[[], bool],
    follower: StateFollower,
    metrics: Metrics,
) -> None:
    """Run the senders until cancelled, and tell them whether this worker is on duty."""
    served: set[str] = set()

    def sender(channel: Channel) -> Sender:
        def count(outcome: str, number: int) -> None:
            metrics.notifications.labels(channel.name, outcome).inc(number)

        for outcome in ("sent", "refused", "failed"):  # or the first would be no increase
            count(outcome, 0)
        kind = DigestSender if channel.route.digest else EventSender
        made = kind(settings, channel, View(follower), lambda: channel.name in served, count)
        metrics.route_failing.labels(channel.name).set_function(lambda: made.is_failing)
        return made

    senders = list(map(sender, channels_of(settings)))
    for each in senders:
        each.start()
    try:
        while senders:
            await asyncio.sleep(0.5)
            routes = set(settings.notify.routes)
            if not leads():
                beats = WORKER.all_in(dict(follower.own))
                routes = {each for each in routes if stands_in(WORKER_ID, each, beats, time.time())}
                for route in routes - served:
                    log.warning("sends by the route %r, which the worker on duty lacks", route)
            served = routes
    finally:
        for each in senders:
            each.stopping.set()
