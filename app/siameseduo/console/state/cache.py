"""Keeps costly answers, so that open pages take little from scoring however many there are."""

import math
import threading
import time
from collections.abc import Callable
from typing import Generic, TypeVar

Value = TypeVar("Value")
_REST = 20  # times the processor time that the last answer took


class Cached(Generic[Value]):
    def __init__(self, least_seconds: float = 0.0) -> None:
        self._least, self._lock = least_seconds, threading.Lock()
        self._held: tuple[object, Value] | None = None
        self._rest_until = -math.inf

    def get(self, compute: Callable[[], Value], key: object = None) -> Value:
        """Computed afresh after a rest, unless there is a `key` and it is still the same."""
        with self._lock:
            held = self._held
            unchanged = held and key is not None and key == held[0]
            if held is None or not (unchanged or time.monotonic() < self._rest_until):
                started = time.thread_time()
                held = self._held = key, compute()
                rest = max(self._least, _REST * (time.thread_time() - started))
                self._rest_until = time.monotonic() + min(rest, 60)
            return held[1]
