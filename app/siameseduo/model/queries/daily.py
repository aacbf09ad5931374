"""The day's queries: the best few, one for each episode, with a cap for each source."""

from collections.abc import Iterable

from siameseduo.learning.method import State
from siameseduo.model.queries.log import Entry
from siameseduo.settings.monitoring import MonitoringSettings

DAY = 86_400
# A query must be this much better to displace another, or the list would never be still.
_MARGIN = 1.1


class DailyQuestions:
    """A query uses one of the day's places when it is first opened or answered."""

    def __init__(self, settings: MonitoringSettings) -> None:
        self._settings = settings
        self._used: list[tuple[float, str, str]] = []  # when, source and episode

    def place(
        self, source: str, rank: State, open: Iterable[Entry], now: float
    ) -> tuple[bool, Entry | None]:
        """Whether a new query gets a place, and the one that it displaces."""
        if (per_day := self._settings.questions_per_day) is None:
            return True, None
        self._used = [used for used in self._used if used[0] > now - DAY]
        if any(used[1:] == (source, rank["episode"]) for used in self._used):
            return False, None
        waiting = [entry for entry in open if not entry.rank.get("used")]
        own = [entry for entry in waiting if entry.source == source]
        from_source = len(own) + sum(used[1] == source for used in self._used)
        if not (rivals := [entry for entry in own if entry.rank["episode"] == rank["episode"]]):
            if from_source >= self._settings.questions_per_source:
                rivals = own
            elif len(waiting) + len(self._used) >= per_day:
                rivals = waiting
            else:
                return True, None
        weakest = min(rivals, key=lambda entry: entry.rank["value"], default=None)
        if weakest is None or rank["value"] <= _MARGIN * weakest.rank["value"]:
            return False, None
        return True, weakest

    def use(self, entry: Entry, now: float) -> None:
        is_limited = self._settings.questions_per_day is not None
        if is_limited and entry.rank and not entry.rank.get("used"):
            entry.rank = entry.rank | {"used": True}
            self._used.append((now, entry.source, entry.rank["episode"]))

    def state(self) -> list[tuple[float, str, str]]:
        return self._used

    def restore(self, state: Iterable[tuple[float, str, str]]) -> None:
        self._used = [(when, source, episode) for when, source, episode in state]
