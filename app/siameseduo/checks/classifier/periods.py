"""A source's period of abnormal readings: when it has lasted long enough, and when it is over."""

from msgspec import Struct

NOVEL = ""  # a condition that no class can be named


class AbnormalPeriod(Struct):
    """Abnormal time adds to the evidence, and normal time takes from it.

    The period is named once that reaches `hold`. From then it is capped at `clear`, and at nothing
    the period is over. So a condition that comes and goes neither opens nor closes an event.
    """

    since: float
    condition: str | None  # at the last row: a fault class, NOVEL, or None for normal
    evidence: float = 0.0  # in seconds
    name: str | None = None  # the condition that its event has
    leads: dict[str, float] = {}  # each condition's seconds over `name`

    def last(self, seconds: float, clear: float) -> None:
        """The condition has stood for so much longer."""
        if self.condition is None:
            self.evidence = max(0.0, self.evidence - seconds)
            return
        self.evidence += seconds
        if self.name is not None:
            self.evidence = min(self.evidence, clear)
        if self.condition == self.name:
            self.leads = {rival: s - seconds for rival, s in self.leads.items() if s > seconds}
        elif self.name is None or self.condition != NOVEL:  # novelty says less than any class
            self.leads[self.condition] = self.leads.get(self.condition, 0.0) + seconds

    def rename(self, time: float, hold: float, clear: float) -> bool:
        """Whether it now has its first name, or another.

        A rival takes over only once it has led for as long as closing and opening take.
        """
        if self.condition is None:
            return False
        leader = max(self.leads, key=self.leads.__getitem__, default=self.condition)
        lead = self.leads.get(leader, 0.0)
        if self.name is None and self.evidence < hold:
            return False
        if self.name is not None:
            if leader in (self.name, NOVEL) or lead < hold + clear:
                return False
            self.since = time - lead
        self.name, self.evidence, self.leads = leader, clear, {}
        return True
