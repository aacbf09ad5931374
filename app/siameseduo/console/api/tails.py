"""The newest readings behind open events, whose charts are stored only now and then."""

import logging
import threading
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import lru_cache

from confluent_kafka.admin import AdminClient

from siameseduo.console.api.readings import Found, read_signals
from siameseduo.console.state.view import View
from siameseduo.errors import BrokerError
from siameseduo.kafka.readings.ranges import Wanted
from siameseduo.messages.outputs import Event
from siameseduo.settings import Settings

log = logging.getLogger(__name__)

_HELD, _RECORDS = 64, 20_000
_LEAST_REST, _REST = 10.0, 80  # seconds, and times the processor time that the last read took
_AHEAD = 300.0  # seconds past the source's last listed reading


@dataclass
class _Tail:
    found: Found | None = None
    due: float = 0.0


class Tails:
    """Reads them from Kafka in the background, so that no page waits and scoring loses little."""

    def __init__(self, settings: Settings, admin: AdminClient, view: View) -> None:
        self._settings, self._admin, self._view = settings, admin, view
        self._reader, self._lock = ThreadPoolExecutor(1, "console tails"), threading.Lock()
        self._of = lru_cache(_HELD)(lambda model, id: _Tail())

    def of(self, event: Event, signals: Sequence[str], start: float) -> Found | None:
        """What was last read of these signals from `start` on. None until the first read ends."""
        with self._lock:
            tail = self._of(event.model, event.id)
            if tail.due <= time.monotonic():
                tail.due = float("inf")
                self._reader.submit(self._read, tail, event, signals, start)
        return tail.found

    def _read(self, tail: _Tail, event: Event, signals: Sequence[str], start: float) -> None:
        began, view = time.thread_time(), self._view
        try:
            last = max(view.latest_time(event.model, event.source) or start, event.timestamp)
            wanted = Wanted(event.model, event.source, start, last + _AHEAD)
            about = view.heading(event.model).schema, wanted, signals, None
            tail.found = read_signals(self._settings, self._admin, *about, _RECORDS)
        except BrokerError as error:  # the chart says how old it is
            log.warning("the console cannot bring a chart up to date: %s", error)
        finally:
            tail.due = time.monotonic() + max(_LEAST_REST, _REST * (time.thread_time() - began))
