"""Peers, a signal's history and unmatched rules on real Kafka, with sources on two workers."""

import json
import re

import numpy as np

from tests.brokers.deployment import eventually
from tests.checks.drift.cases import days, readings, sisters
from tests.integration.test_sources import send

RULES = """
[[rules]]
signals = ["vibration", "vibraton"]
sources = ["fan-03"]
above = 99
"""


def test_the_worst_of_twelve_sisters_ranks_first_across_two_workers(deployment):
    deployment.configure(RULES).create_topics()
    workers = [deployment.start_worker(), deployment.start_worker()]
    eventually(lambda: all(re.search(r"learning on \[\d, \d\]", each.log) for each in workers))
    day = days(5.1, a_day=24)
    send(deployment, readings(day, sisters(np.random.default_rng(1), day)))
    deployment.model(readings=12 * len(day))
    assert all(worker.metric('readings_total{model="default"}') for worker in workers)

    def ranked():
        found = json.loads(deployment.run("sources", "list", "--json").stdout)["sources"]
        return found if "11 like sources" in found[0]["reason"] else None

    worst, *others = eventually(ranked)
    assert (worst["name"], worst["signals"][0], len(others)) == ("fan-07", "vibration", 11)
    assert "vibration is " in deployment.run("sources", "list").stdout.splitlines()[1]

    def history(worker):
        _, text = worker.get("/api/levels?model=default&source=fan-07&signal=vibration")
        return len(json.loads(text).get("days", ())) == 5

    eventually(lambda: all(map(history, workers)))

    def unmatched():
        return json.loads(deployment.run("model", "show", "default", "--json").stdout)["unmatched"]

    eventually(lambda: unmatched() == ['the rule "vibraton on fan-03: above 99" matches nothing'])
