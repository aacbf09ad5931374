"""A source's period of abnormal predictions: when it has lasted long enough, and what it is."""

from msgspec import Struct, field

from siameseduo.checks.holding import BEGAN, Hold, follow

NOVEL = ""  # a verdict that no class can be named
NO_ROW = "\0"  # the verdict on a reading that only went into a window or a join


class AbnormalPeriod(Struct, array_like=True):
    """Abnormal time adds to the evidence and normal time takes from it, by `holding.follow`.

    The period is named after the verdict that it has had longest. Another takes over only once it
    has led for as long as closing and opening take.

    >>> period = AbnormalPeriod()
    >>> for second, verdict in enumerate(["hot", "worn", "hot", "hot"]):
    ...     period.take(second, verdict, wait=3, clear=5)
    >>> period.name, period.hold.since
    ('hot', 0)
    """

    hold: Hold = field(default_factory=Hold)
    verdict: str | None = None  # on the last row: a fault class, NOVEL, or None for normal
    name: str | None = None  # the verdict that its event has
    leads: dict[str, float] = {}  # each verdict's seconds over `name`

    def take(self, time: float, verdict: str | None, wait: float, clear: float) -> None:
        if verdict is not None and self.verdict is not None:
            self._credit(self.verdict, max(time - self.hold.time, 0.0))
        change = follow(self.hold, time, verdict is not None, wait, clear, False)
        self.verdict = verdict
        if verdict is None:
            return
        leader = max(self.leads, key=self.leads.__getitem__, default=verdict)
        lead = self.leads.get(leader, 0.0)
        if change != BEGAN:
            if self.name is None or leader in (self.name, NOVEL) or lead < wait + clear:
                return
            self.hold.since, self.hold.evidence = time - lead, clear
        self.name, self.leads = leader, {}

    def _credit(self, verdict: str, seconds: float) -> None:
        if verdict == self.name:
            self.leads = {rival: s - seconds for rival, s in self.leads.items() if s > seconds}
        elif self.name is None or verdict != NOVEL:  # novelty says less than any class
            self.leads[verdict] = self.leads.get(verdict, 0.0) + seconds
