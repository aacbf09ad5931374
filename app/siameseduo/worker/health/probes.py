"""Whether a worker is getting anywhere."""

import time


class Health:
    """Each activity says when it made progress. One that stays silent too long is stuck."""

    def __init__(self, stall_timeout: float) -> None:
        self._timeout = stall_timeout
        self._heard: dict[str, tuple[float, float]] = {}
        self._waiting: dict[str, None] = {}

    def progress(self, activity: str, patience: float = 1.0) -> None:
        """`patience` multiplies the time allowed until the next word."""
        self._heard[activity] = (time.monotonic(), patience * self._timeout)

    def done(self, activity: str) -> None:
        self._heard.pop(activity, None)
        self.ready(activity)

    def waiting(self, activity: str) -> None:
        self._waiting[activity] = None

    def ready(self, activity: str) -> None:
        self._waiting.pop(activity, None)

    def excuse(self, seconds: float) -> None:
        """The whole process was held up this long, so nothing in it is to blame."""
        for activity, (heard, allowed) in list(self._heard.items()):
            self._heard[activity] = (min(heard + seconds, time.monotonic()), allowed)

    def stalled(self, share: float = 1.0) -> list[str]:
        """What has been silent for that share of its time."""
        now = time.monotonic()
        return [
            f"no progress in {activity} for {now - heard:.0f} s"
            for activity, (heard, allowed) in list(self._heard.items())
            if now - heard > share * allowed
        ]

    def unready(self) -> list[str]:
        return [*self._waiting, *self.stalled(0.125)]
