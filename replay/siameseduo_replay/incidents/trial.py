"""A history with its incidents, and the part of it in which events count."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from siameseduo.learning.method import Mask
from siameseduo.setup.history import History
from siameseduo_replay.incidents.judge import MARGIN, Alarm, Incident, Judgement, judge


@dataclass(frozen=True)
class IncidentTrial:
    """Only `history` may be shown to a model. The rest is for the judge."""

    history: History
    incidents: Sequence[Incident]
    scored: Mask  # for each reading of the history

    def is_scored(self, source: str, time: float) -> bool:
        """By the source's latest reading at that time."""
        rows = self.history.rows.get(source)
        if rows is None:
            return False
        # An event's time has been through text, which rounds it.
        passed = self.history.times[rows].searchsorted(time + 1e-3, "right")
        return bool(passed and self.scored[rows[passed - 1]])

    def judge(self, alarms: Iterable[Alarm], margin: float = MARGIN) -> Judgement:
        counted = [alarm for alarm in alarms if self.is_scored(alarm.source, alarm.time)]
        return judge(self.incidents, counted, margin)
