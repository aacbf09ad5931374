"""Notices a person in the demo's console, from the worker's count of API requests."""

import threading
import time
from contextlib import suppress
from urllib.parse import urljoin
from urllib.request import ProxyHandler, build_opener

from prometheus_client.parser import text_string_to_metric_families

from siameseduo_replay.reports.terminal import notices

_ASKING = "POST /api/claims"
_SECONDS_A_QUESTION = 2.5  # if the whole budget is spent
_FASTEST = 500.0
_GONE_AFTER = 30.0  # an open page asks for something every two seconds


class ConsoleUser:
    """A person is present from when they ask for a question until they close the console."""

    def __init__(self, url: str, budget: float, expected: bool) -> None:
        """One who is `expected` counts as present from the start, and for good."""
        self._metrics = urljoin(url, "/metrics")
        self._rate = min(1 / (_SECONDS_A_QUESTION * (budget or 1)), _FASTEST)  # readings a second
        self.is_present = expected
        self._closing = threading.Event()
        if not expected:
            threading.Thread(target=self._watch, daemon=True).start()

    def pace(self) -> float | None:
        """The readings a second that suit them while they are present, or else None."""
        return self._rate if self.is_present else None

    def close(self) -> None:
        self._closing.set()

    def _watch(self) -> None:
        before, last_seen = dict[str, float](), 0.0
        while not self._closing.wait(0.5):
            with suppress(OSError):  # the demo itself notices a worker that has stopped
                counts = self._requests()
                last_seen = last_seen if counts == before else time.monotonic()
                if not self.is_present and counts.get(_ASKING, 0) > before.get(_ASKING, 0):
                    self.is_present = True
                    notices.print(
                        "You have taken over: the stream slows, and you do the labelling."
                    )
                elif self.is_present and time.monotonic() - last_seen > _GONE_AFTER:
                    self.is_present = False
                    notices.print("The console is closed, so the oracle is back.")
                before = counts

    def _requests(self) -> dict[str, float]:
        with build_opener(ProxyHandler({})).open(self._metrics, timeout=5) as response:
            text = response.read().decode()
        return {
            sample.labels["operation"]: sample.value
            for family in text_string_to_metric_families(text)
            if family.name == "siameseduo_console_requests"
            for sample in family.samples
        }
