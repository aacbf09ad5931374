"""When to ask, and what kind of question. Part of the budget is saved for when things change."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np

Kind = Literal["novel", "audit", "check", "unfamiliar", "cover", "sample", "uncertain"]

ODD = ("novel", "unfamiliar")

_RESERVE = 24  # queries
_AUDITED = 0.15  # of the budget
_BURST = 2  # questions at a time, so that each pair can learn from the last


@dataclass
class Schedule:
    position: int = 0
    due: float = 0.0  # regular questions
    turn: int = 0
    audits: int = 0
    next_audit: int = -1  # a position
    surveyed: bool = False  # a cold start has spent its loan
    novel: bool = False  # a novel reading may be waiting
    check: bool = False  # owed to a suspicion of drift
    recovery: int = 0  # questions left for finding the classes again after drift
    wonder: float = 8.0  # questions left for lone odd readings, or spikes would take them all

    def advance(self, position: int, budget: float, pace: float) -> None:
        earned = budget * max(position - self.position, 0)
        self.position = max(position, self.position)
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

    def kinds(self, savings: int, audit: bool, lost: bool, lasting: float) -> Iterator[Kind]:
        """In order of urgency. Each one drawn is counted as asked."""
        if self.novel:
            yield "novel"
        if audit:
            yield "audit"
        if self.check:
            self.check = False
            yield "check"
        for _ in range(min(_BURST, self.recovery) if lost else 0):
            self.recovery -= 1
            yield "cover"
        for _ in range(max(int(self.due), savings - int(_RESERVE * (1 - lasting)) - 3)):
            self.due, self.turn = max(self.due - 1, 0), self.turn + 1
            yield "cover" if lost or self.turn % 2 else "uncertain"
