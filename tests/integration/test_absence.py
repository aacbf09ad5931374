"""A dead source on real Kafka, with no setting."""

import time

from siameseduo.times import DAY, parse_time
from tests.integration.test_sources import send


def test_a_host_that_dies_pages_with_default_settings_until_it_is_back(deployment):
    """The hourly meter has been quiet for as long, which is usual for it."""
    now = round(time.time())
    steps = {"meter": 3600, "db": 120}
    times = {name: range(now - 8 * int(DAY), now + 1, step) for name, step in steps.items()}
    deployment.configure("").create_topics()
    send(deployment, [(name, at, {"load": at % 7}) for name in times for at in times[name]])
    deployment.start_worker(module="tests.integration.later_worker")
    [opened] = deployment.messages("events", 1)
    assert (opened["source"], opened["type"], opened["severity"]) == ("db", "silent", "warning")
    assert parse_time(opened["since"]) == now
    send(deployment, [("db", now + 1, {"load": 3})])
    closed = deployment.messages("events", 2)[1]
    assert (closed["id"], closed["reason"]) == (opened["id"], "recovered")
