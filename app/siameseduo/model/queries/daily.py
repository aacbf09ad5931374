"""The day's queries: the best few, one for each episode, with a cap for each source."""

from collections.abc import Iterable

from siameseduo.model.queries.log import LoggedReading, Rank
from siameseduo.settings.monitoring import MonitoringSettings
from siameseduo.times import DAY

# A query must be this much better to displace another, or the list would never be still.
_MARGIN = 1.1
_PER_DAY = 10  # where the settings give no number


class DailyQuestions:
    """A query uses one of the day's places when it is first opened or answered.

    Unless the settings give a number or ask for a monitor, a plain classifier's queries need no
    place, and only the budget limits them.
    """

    def __init__(self, settings: MonitoringSettings) -> None:
        self._settings = settings
        self.used: list[tuple[float, str, str]] = []  # when, source and episode
        self.per_day = _PER_DAY if (given := settings.questions_per_day) is None else given

    def place(
        self, source: str, rank: Rank, open: Iterable[LoggedReading], now: float
    ) -> tuple[bool, LoggedReading | None]:
        """Whether a new query gets a place, and the one that it displaces."""
        if not self._needs_place(rank):
            return True, None
        self.used = [used for used in self.used if used[0] > now - DAY]
        if any(used[1:] == (source, rank["episode"]) for used in self.used):
            return False, None
        waiting = [q for q in open if self._needs_place(q.rank) and not q.rank.get("used")]
        own = [query for query in waiting if query.source == source]
        from_source = len(own) + sum(used[1] == source for used in self.used)
        if not (rivals := [query for query in own if query.rank["episode"] == rank["episode"]]):
            if from_source >= self._settings.questions_per_source:
                rivals = own
            elif len(waiting) + len(self.used) >= self.per_day:
                rivals = waiting
            else:
                return True, None
        weakest = min(rivals, key=lambda query: query.rank["value"], default=None)
        if weakest is None or rank["value"] <= _MARGIN * weakest.rank["value"]:
            return False, None
        return True, weakest

    def use(self, query: LoggedReading, now: float) -> None:
        if query.rank and self._needs_place(query.rank) and not query.rank.get("used"):
            query.rank["used"] = True
            self.used.append((now, query.source, query.rank["episode"]))

    def has_asked(self, episode: str, open: Iterable[LoggedReading]) -> bool:
        """About this, on any source."""
        asked = [*(used[2] for used in self.used), *(query.rank.get("episode") for query in open)]
        return episode in asked

    def _needs_place(self, rank: Rank) -> bool:
        settings = self._settings
        return bool(settings.questions_per_day is not None or settings.detect or "is_event" in rank)
