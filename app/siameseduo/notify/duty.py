"""Chooses the one worker that sends by each route."""

from collections.abc import Mapping

from siameseduo.kafka.state.heartbeats import LASTS, Heartbeat


def stands_in(worker: str, route: str, beats: Mapping[str, Heartbeat], now: float) -> bool:
    """Tell whether a worker is to send by a route that the leading worker does not have.

    That is so while new settings are rolled out, or if one worker was given others. Of the running
    workers that have the route, it is the first by id.

    >>> leader, other = Heartbeat(0, {}, {}, [], leads=True), Heartbeat(0, {}, {}, ["pager"])
    >>> beats = {"a": leader, "b": other, "c": other}
    >>> [stands_in(worker, "pager", beats, now=1) for worker in beats]
    [False, True, False]
    """
    running = {id: beat for id, beat in beats.items() if now - beat.at < LASTS}
    leaders = [beat for beat in running.values() if beat.leads]
    if not leaders or any(route in beat.routes for beat in leaders):
        return False
    return worker == min((id for id, beat in running.items() if route in beat.routes), default=None)
