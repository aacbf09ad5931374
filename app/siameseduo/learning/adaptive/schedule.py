"""When to ask, and what kind of question. Part of the budget is saved for when things change."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np

from siameseduo.learning.adaptive.stream_statistics import LASTING

Kind = Literal["novel", "audit", "check", "unfamiliar", "cover", "sample", "uncertain"]

ODD = ("novel", "unfamiliar")
CURIOUS = 3  # the `wonder` that it takes to ask about a reading that is only unfamiliar

MOST_SAVED = 64  # queries
_RESERVE, _LARGEST_RESERVE = 2.4, 40  # queries for each class, and in all
_AUDITED = 0.15  # of the budget
_BURST = 2  # questions at a time, so that each pair can learn from the last


@dataclass(frozen=True)
class ClassStatus:
    """What the schedule needs to know of the model."""

    classes: int
    young: bool  # some class is barely known
    lost: bool  # some class has not been found again since drift
    lasting: float


@dataclass
class QuerySchedule:
    """Spends the budget of queries over time.

    Each reading earns a share of a query. Some go to regular questions and random audits. The rest
    are saved for novel readings, young classes and the recovery from drift.
    """

    position: int = 0
    balance: float = 0.0  # queries earned less those asked; below 0 while a loan is out
    due: float = 0.0  # regular questions
    audits: int = 0
    next_audit: int = -1  # a position
    surveyed: bool = False  # a cold start has asked its first round
    novel: bool = False  # a novel reading may be waiting
    check: bool = False  # owed to a suspicion of drift
    recovery: int = 0  # questions left for finding the classes again after drift
    exploring: float = 0.0  # questions earned by finding new classes
    wonder: float = 8.0  # questions left for isolated odd readings, so spikes cannot take all

    def advance(self, position: int, budget: float, pace: float) -> None:
        earned = budget * max(position - self.position, 0)
        self.position = max(position, self.position)
        self.balance = min(self.balance, MOST_SAVED) + earned
        self.due = min(self.due + earned * pace, 2 + earned)
        self.wonder = min(self.wonder + earned * 0.12, 8)

    def plan_audit(self, budget: float, seed: int) -> None:
        """At random times, so that neither a reading nor the moment bears on its being audited."""
        self.audits += 1
        wait = np.random.default_rng([seed, 1, self.audits]).exponential()
        self.next_audit = self.position + int(wait / (_AUDITED * max(budget, 1e-12)))

    def count(self, kind: Kind, lasting: float) -> None:
        """Where states last, labels are best spread evenly, so any one puts off the next."""
        self.due = self.due * (1 - lasting) - (kind == "audit") * (1 - lasting)
        self.wonder = max(self.wonder - (kind in ODD), 0)

    def kinds(self, tokens: int, audit: bool, now: ClassStatus) -> Iterator[Kind]:
        """In order of urgency. Each one drawn is counted as asked."""
        if self.novel:
            yield "novel"
        if now.young and now.lasting < LASTING and self.wonder >= CURIOUS:
            yield "unfamiliar"
        if audit:
            yield "audit"
        if self.check:
            self.check = False
            yield "check"
        for _ in range(min(_BURST, self.recovery) if now.lost else 0):
            self.recovery -= 1
            yield "cover"
        for _ in range(min(_BURST, int(self.exploring))):
            self.exploring -= 1
            yield "cover"
        reserve = 3 + int(min(_RESERVE * now.classes, _LARGEST_RESERVE) * (1 - now.lasting))
        for _ in range(max(int(self.due), min(tokens, int(self.balance)) - reserve)):
            self.due = max(self.due - 1, 0)
            yield "cover" if now.lost else "uncertain"
