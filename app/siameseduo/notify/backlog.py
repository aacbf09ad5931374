"""The events that wait for one target, and when to try it next."""

import logging
from collections.abc import Callable, Sequence
from math import inf

from siameseduo.errors import UnavailableError
from siameseduo.notify.news import Item
from siameseduo.notify.targets import BusyError, RefusedError, Target

log = logging.getLogger(__name__)

IN_A_MESSAGE = 500
MOST_WAITING = 10_000  # more stay on the topic until there is room
_LONGEST_PAUSE = 30.0


def pause_after(failures: int) -> float:
    """Give the seconds to wait after so many failures in a row."""
    return min(2.0 ** min(failures - 1, 10), _LONGEST_PAUSE)


class Backlog:
    """Delivers events to one target, in order, and keeps them for as long as it is down.

    A message that is refused is split in halves, down to single events. An event that is refused
    alone is set aside, but only once the target has accepted another: one that refuses everything
    is wrongly set up, and must lose nothing.

    `count` hears of the events that were "sent" or "refused", and of each try that "failed".
    """

    def __init__(self, name: str, target: Target, count: Callable[[str, int], None]) -> None:
        self.target, self._name, self._count = target, name, count
        self._waiting: list[Item] = []
        self._refused: list[Item] = []  # they came before all that are waiting
        self._refusal, self._due = "", 0.0
        self.failures = 0  # in a row

    def __len__(self) -> int:
        return len(self._waiting) + len(self._refused)

    def add(self, items: Sequence[Item]) -> None:
        if items and not self._waiting:  # the pause after a refusal is not for these
            self._due = -inf
        self._waiting += items

    def deliver(self, clock: Callable[[], float]) -> None:
        """Send all that waits, if it is time to."""
        if not len(self) or clock() < self._due:
            return
        try:
            self._send_all()
            self.failures = 0
        except UnavailableError as error:
            log.warning("%s will be tried again: %s", self._name, error)
            self._count("failed", 1)
            self.failures += 1
            asked = error.seconds if isinstance(error, BusyError) else 0
            self._due = clock() + max(pause_after(self.failures), asked)

    def _send_all(self) -> None:
        # If the oldest refused event is accepted now, the target has been mended.
        if self._refused and self._accepts(self._refused[:1]):
            self._waiting, self._refused = self._refused[1:] + self._waiting, []
        has_accepted = False
        while self._waiting:
            has_accepted |= self._send_first(min(len(self._waiting), IN_A_MESSAGE))
            if has_accepted:
                self._set_aside()
        if self._refused:
            raise UnavailableError(self._refusal)

    def _send_first(self, count: int) -> bool:
        """Send so many waiting events, in as many messages as it takes. True if any was taken."""
        if self._accepts(self._waiting[:count]):
            del self._waiting[:count]
            return True
        if count > 1:
            return self._send_first(count // 2) | self._send_first(count - count // 2)
        # The news names other sources too, and the refusal may be for one of those.
        if (first := self._waiting[0]).news and self._accepts([Item(first.event)]):
            log.error("%s took event %s only without its problem", self._name, first.event.id)
            del self._waiting[0]
            return True
        self._refused.append(self._waiting.pop(0))
        return False

    def _accepts(self, items: Sequence[Item]) -> bool:
        try:
            self.target.send(items)
        except RefusedError as error:
            self._refusal = str(error)
            return False
        self._count("sent", len(items))
        return True

    def _set_aside(self) -> None:
        for event, _ in self._refused:
            about = f"{event.kind} event {event.id} of {event.source!r} in model {event.model!r}"
            log.error("%s will never get the %s: %s", self._name, about, self._refusal)
        self._count("refused", len(self._refused))
        self._refused = []
