"""Sends simulated hosts' readings to a site, and waits for what comes of them."""

from siameseduo.times import format_time
from tests.brokers.deployment import eventually
from tests.checks.usual.sources import HOUR
from tests.monitor.test_anomalies import FAULT, host, until


def send(site, model, readings, later=0):
    for source in dict.fromkeys(source for source, *_ in readings):
        own = [(format_time(at + later), row) for name, at, row in readings if name == source]
        messages = [{"model": model, "timestamp": at, "features": row} for at, row in own]
        site.deployment.send("readings", messages, key=source)


def in_a_fault(source, fault=FAULT, **options):
    return until(host(source, fault, **options), fault + HOUR)[0]


def events(site, model, count, **filters):
    def found():
        listed = site.api.get("events", params={"model": model} | filters).json().get("events", ())
        return len(listed) == count and listed

    return eventually(found)


def heard(site, model, count):
    """Wait until so many sources have been stored."""

    def checkpointed():
        listed = site.api.get("sources", params={"model": model}).json().get("sources", ())
        return sum(bool(each["last_reading_at"]) for each in listed) == count

    eventually(checkpointed, pause=0.3)
