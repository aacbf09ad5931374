"""Turns the schedule's questions into queries about candidates in the pool."""

from collections.abc import Sequence
from dataclasses import asdict

import numpy as np

from siameseduo.learning.adaptive.calibration import UNCALIBRATED
from siameseduo.learning.adaptive.distances import squared_distances
from siameseduo.learning.adaptive.memory import YOUNG, ExampleMemory
from siameseduo.learning.adaptive.options import AdaptiveOptions
from siameseduo.learning.adaptive.pool import CandidatePool
from siameseduo.learning.adaptive.predictor import Assessment, Predictor
from siameseduo.learning.adaptive.ranking import REASONS, CandidateRanking, Coverage
from siameseduo.learning.adaptive.scaling import fit_scaling, scaled
from siameseduo.learning.adaptive.schedule import CURIOUS, ODD, ClassStatus, Kind, QuerySchedule
from siameseduo.learning.adaptive.stream_statistics import persistence
from siameseduo.learning.method import Candidate, Choice, Floats, MethodConfig, State

_NEAREST = 3
_COMPANY = 4  # novel readings like it, which show that one is no spike
_SURVEYED, _FIRST_ROUND = 32, 4  # readings that a cold start sees, and how many it then asks about
_SURE = 0.9
_WAITING = 256  # the latest open queries that are taken into account


def note_of(assessment: Assessment, row: int, predictor: Predictor, kind: str) -> State:
    return {
        "votes": assessment.votes[:, row].copy(),
        "classes": predictor.classes,
        "typical": 0.2 if kind in (*ODD, "uncertain") else 1.0,
        "value": float(assessment.interest[row] + assessment.novel[row]),
    }


class QuerySelector:
    """Chooses which readings to ask people about.

    The schedule says when a question is due and of what kind, and the ranking picks the candidate
    that best serves that kind. Before there is a model, it asks about a few readings that are
    unlike each other.
    """

    def __init__(
        self, config: MethodConfig, options: AdaptiveOptions, memory: ExampleMemory
    ) -> None:
        self._budget, self._seed = config.budget, config.seed
        self._options, self._memory = options, memory
        self.pool = CandidatePool(memory.features.shape[1])
        self.schedule = QuerySchedule()
        self.schedule.plan_audit(self._budget, self._seed)

    def observe(self, position: int, candidates: Sequence[Candidate], pace: float) -> None:
        self.schedule.advance(position, self._budget, pace if self._options.uses("saving") else 1)
        for candidate in candidates:
            self.pool.add(candidate, audit=candidate.position >= self.schedule.next_audit)
            self.schedule.novel |= candidate.novel

    def choose(
        self, tokens: int, open_queries: Sequence[Floats], predictor: Predictor | None, era: int
    ) -> list[Choice]:
        memory, schedule = self._memory, self.schedule
        counts = np.unique(memory.labels, return_counts=True)[1]
        known = len(counts)
        lost = len(np.unique(memory.labels[memory.confirmed])) < known
        waiting = np.array(open_queries[-_WAITING:]).reshape(-1, memory.features.shape[1])
        if predictor is None or (known < 2 and not schedule.surveyed and memory.asked.all()):
            return self._begin(tokens, waiting, predictor)
        lasting = predictor.weights["lasting"]
        situation = ClassStatus(known, counts.min() < YOUNG, lost, lasting)
        kinds = schedule.kinds(tokens, self.pool.audit is not None, situation)
        if (kind := next(kinds, None)) is None or not (candidates := self.pool.choices(era)):
            return []

        batch, committee = self.pool.batch(candidates), predictor.committee
        assessment = predictor.assess(batch)
        held, asked = committee.view(memory.features), committee.view(waiting)
        placed = committee.novelty.placed
        ranking = CandidateRanking(
            assessment,
            predictor.weights,
            (schedule.position - batch.positions) * self._budget,
            Coverage(assessment.view.telling, [held.telling[memory.confirmed], asked.telling]),
            Coverage(placed(assessment.view.scaled), [placed(asked.scaled)]),
        )
        chosen: list[Choice] = []
        distances = squared_distances(placed(assessment.view.scaled), placed(held.scaled))
        while kind:
            kind, row = self._pick(kind, candidates, ranking)
            if row is not None:
                ranking.take(row)
                schedule.count(kind, lasting)
                note = note_of(assessment, row, predictor, kind)
                chosen.append(self._choice(candidates[row], kind, note, predictor, distances[row]))
            kind = next(kinds, None) if len(chosen) < tokens else None
        return chosen

    def _pick(
        self, kind: Kind, candidates: Sequence[Candidate], ranking: CandidateRanking
    ) -> tuple[Kind, int | None]:
        """The candidate for a scheduled question, and the kind that it turned out to be."""
        schedule, sampled = self.schedule, np.array([each.sampled for each in candidates])
        if kind == "audit":  # it is gone if it was just asked about as novel
            return kind, ranking.newest(np.array([c is self.pool.audit for c in candidates]))
        if not self._options.uses("choice"):
            schedule.novel = False
            return "sample", None if kind == "novel" else ranking.newest(sampled)
        if kind == "novel":
            row = ranking.novel(company=0 if schedule.wonder >= 1 else _COMPANY)
            schedule.novel = row is not None
            return kind, row
        if kind == "check":
            return kind, ranking.check()
        if kind == "unfamiliar":
            return kind, ranking.unfamiliar()
        if schedule.wonder >= CURIOUS and (row := ranking.unfamiliar()) is not None:
            return "unfamiliar", row
        return kind, ranking.uncertain() if kind == "uncertain" else ranking.cover()

    def _begin(self, tokens: int, waiting: Floats, predictor: Predictor | None) -> list[Choice]:
        """Ask about the first reading, then about a few of the kinds of reading seen."""
        schedule, candidates = self.schedule, self.pool.choices(0, everything=True)
        ready = len(self.pool.sample) >= min(_SURVEYED, self.pool.size)
        if ready and not schedule.surveyed:
            schedule.surveyed, count = True, min(tokens, _FIRST_ROUND)
        else:
            count = int(predictor is None and (not len(waiting) or schedule.due >= 1))
        if not count or not candidates:
            return []
        schedule.due = 0
        features = self.pool.batch(candidates).features
        known = np.concatenate([waiting, self._memory.features])
        scaling = fit_scaling(np.concatenate([features, known]))
        points = np.nan_to_num(scaled(scaling, features))
        cover = Coverage(points, [np.nan_to_num(scaled(scaling, known))])
        # Where states last, these readings show only one or two, and the rest are yet to come.
        lasting, _ = persistence(points, [candidate.source for candidate in candidates])
        distances = points[:, :0]
        if committee := predictor and predictor.committee:
            both = (committee.view(own).scaled for own in (features, self._memory.features))
            distances = squared_distances(*map(committee.novelty.placed, both))
        chosen: list[Choice] = []
        for _ in range(max(int(count * (1 - lasting)), 1)):
            gains = cover.gains(np.ones(len(points)))
            if gains[row := int(gains.argmax())] < 1e-3:
                break
            cover.take(row)
            chosen.append(
                self._choice(candidates[row], "cover", {"value": 1.0}, predictor, distances[row])
            )
        return chosen

    def _choice(
        self,
        candidate: Candidate,
        kind: Kind,
        note: State,
        predictor: Predictor | None,
        squares: Floats,
    ) -> Choice:
        """`squares` are of its distances to the memory's examples."""
        sure = kind == "uncertain" and candidate.probabilities.max(initial=0) > _SURE
        reason = REASONS["cover" if sure else kind]
        if candidate is self.pool.audit:
            kind = "audit"
            self.schedule.plan_audit(self._budget, self._seed)
        self.pool.strike(candidate)
        self.schedule.balance -= 1
        note |= {"kind": kind, "published": candidate.probabilities, "calibration": UNCALIBRATED}
        note["departure"] = candidate.departure
        if predictor is None:
            return Choice(candidate, reason, (), note)
        distances = np.sqrt(squares)
        rows = np.argsort(distances, kind="stable")[:_NEAREST]
        nearest = [(self._memory.example(row), float(distances[row])) for row in rows]
        return Choice(
            candidate, reason, nearest, note | {"calibration": predictor.weights["calibration"]}
        )

    def state(self) -> State:
        return {"pool": self.pool.state(), "schedule": asdict(self.schedule)}

    def restore(self, state: State) -> None:
        self.pool.restore(state["pool"])
        self.schedule = QuerySchedule(**state["schedule"])
