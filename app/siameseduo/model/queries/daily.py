"""The day's queries: the best few, one for each episode, with a cap for each source."""

from collections.abc import Iterable

from siameseduo.model.queries.log import LoggedReading, Rank
from siameseduo.settings.monitoring import MonitoringSettings
from siameseduo.times import DAY

# A query must be this much better to displace another, or the list would never be still.
_MARGIN = 1.1


class DailyQuestions:
    """A query uses one of the day's places when it is first opened or answered."""

    def __init__(self, settings: MonitoringSettings) -> None:
        self._settings = settings
        self.used: list[tuple[float, str, str]] = []  # when, source and episode

    def place(
        self, source: str, rank: Rank, open: Iterable[LoggedReading], now: float
    ) -> tuple[bool, LoggedReading | None]:
        """Whether a new query gets a place, and the one that it displaces."""
        if (per_day := self._settings.questions_per_day) is None:
            return True, None
        self.used = [used for used in self.used if used[0] > now - DAY]
        if any(used[1:] == (source, rank["episode"]) for used in self.used):
            return False, None
        waiting = [query for query in open if not query.rank.get("used")]
        own = [query for query in waiting if query.source == source]
        from_source = len(own) + sum(used[1] == source for used in self.used)
        if not (rivals := [query for query in own if query.rank["episode"] == rank["episode"]]):
            if from_source >= self._settings.questions_per_source:
                rivals = own
            elif len(waiting) + len(self.used) >= per_day:
                rivals = waiting
            else:
                return True, None
        weakest = min(rivals, key=lambda query: query.rank["value"], default=None)
        if weakest is None or rank["value"] <= _MARGIN * weakest.rank["value"]:
            return False, None
        return True, weakest

    def use(self, query: LoggedReading, now: float) -> None:
        is_limited = self._settings.questions_per_day is not None
        if is_limited and query.rank and not query.rank.get("used"):
            query.rank["used"] = True
            self.used.append((now, query.source, query.rank["episode"]))
