"""Readings that keep coming while a test runs."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import count

from tests.brokers.deployment import eventually
from tests.cli.commands import json_of
from tests.integration.plant import readings

_TRIES = count()


@contextmanager
def repeating(send, every):
    """In the background, at least once. What it raises fails the test."""

    def run():
        send()
        while not over.wait(every):
            send()

    over = threading.Event()
    with ThreadPoolExecutor() as pool:
        running = pool.submit(run)
        try:
            yield
        finally:
            over.set()
    running.result()


class Traffic:
    def __init__(self, deployment):
        self._deployment, self.sent, self._batches = deployment, [], count()

    @contextmanager
    def running(self):
        with repeating(self._send, every=0.1):
            yield self

    def _send(self):
        number = next(self._batches)
        batch = readings(20, f"load{number}-", seed=1000 + number)
        self._deployment.send("readings", batch)
        self.sent += batch

    def assert_each_has_a_class(self):
        def classes():
            found = {p["id"]: p["label"] for p in self._deployment.messages("predictions")}
            return all(each["id"] in found for each in self.sent) and found

        found = eventually(classes)
        assert [each["id"] for each in self.sent if not found[each["id"]]] == []


def commands(deployment):
    return lambda *arguments: json_of("model", *arguments, "--config", deployment.config)


def predictions_of(deployment, name="default"):
    """For the same readings, once the workers score with the model as it now is."""
    version = deployment.model(name)["version"]

    def scored():
        sent = readings(200, f"probe{next(_TRIES)}-", seed=3, model=name)
        deployment.send("readings", sent, key=b"one")

        def got():
            found = {p["id"]: p for p in deployment.messages("predictions")}
            return sent[-1]["id"] in found and [found[each["id"]] for each in sent]

        found = eventually(got)
        return min(p["model_version"] for p in found) >= version and (found, sent)

    return eventually(scored)
