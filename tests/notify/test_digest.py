from dataclasses import replace
from types import SimpleNamespace

from siameseduo.events.health import Health
from siameseduo.events.kept import KeptEvent
from siameseduo.messages.outputs import Signal
from siameseduo.notify.digest import digest
from tests.notify.test_channels import EVENT, channel

FILLING = Signal("disk", 81, None, None, None, limit=100, reaches_at=9e5, time_left=(3e5, 4e5))


def kept(source, closed=None, **changes):
    return KeptEvent(replace(EVENT, source=source, label=None, **changes), 0, closed)


def test_a_digest_has_the_routes_least_healthy_sources_drifts_and_recent_notices():
    events = [
        kept("db-1", type="drift", signals=(FILLING,)),
        kept("db-2", closed=2000, severity="notice"),
        kept("db-3", closed=500, severity="notice"),  # it was in the last digest
        kept("web-1", problem="another team's"),
    ]
    health = [
        Health("web-1", 3.9, (), "latency", "in an event"),
        Health("db-1", 3.5, (), "its disk is filling", "in an event"),
        Health("db-4", 0, (), "", "unchecked"),
        Health("db-2", 0.1, (), "", "healthy"),
    ]
    state = SimpleNamespace(
        names=lambda: ["hosts"], kept=lambda _: dict(enumerate(events)), health=lambda *_: health
    )
    assert digest(state, channel(sources=["db-*"]), since=1000, now=3000).lines == [
        "Sources of hosts: 1 in an event, 1 unchecked, 1 healthy",
        "Problems: 1, 1 still open",
        "Least healthy (2):",
        "- db-1: its disk is filling",
        "- db-4: unchecked",
        "Drifts (1):",
        "- db-1: drift since 1970-01-01 00:00 UTC; disk is 81, full in 3 to 5 days",
        "Notices (1):",
        "- db-2: anomaly since 1970-01-01 00:00 UTC; io_wait is 41, expected 0.5 to 12350",
    ]
