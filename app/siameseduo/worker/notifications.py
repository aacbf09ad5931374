"""Runs a sender for each route. The worker that has the journal's first partition is on duty."""

import asyncio

from siameseduo.console.state.view import View
from siameseduo.kafka.state.follower import StateFollower
from siameseduo.notify.channels import Channel, channels_of
from siameseduo.notify.sender import DigestSender, EventSender, Sender
from siameseduo.settings import Settings
from siameseduo.worker.faust_internals import GroupApp
from siameseduo.worker.health.metrics import Metrics


async def send_notifications(
    settings: Settings,
    app: GroupApp,
    follower: StateFollower,
    metrics: Metrics,
) -> None:
    """Run the senders until cancelled, and tell them whether this worker is on duty."""
    is_on_duty = False

    def sender(channel: Channel) -> Sender:
        def count(outcome: str, number: int) -> None:
            metrics.notifications.labels(channel.name, outcome).inc(number)

        for outcome in ("sent", "refused", "failed"):  # or the first would be no increase
            count(outcome, 0)
        kind = DigestSender if channel.route.digest else EventSender
        made = kind(settings, channel, View(follower), lambda: is_on_duty, count)
        metrics.route_failing.labels(channel.name).set_function(lambda: made.is_failing)
        return made

    senders = list(map(sender, channels_of(settings)))
    for each in senders:
        each.start()
    try:
        while senders:
            await asyncio.sleep(0.5)
            is_on_duty = (settings.topics.journal, 0) in app.assigned()
    finally:
        for each in senders:
            each.stopping.set()
