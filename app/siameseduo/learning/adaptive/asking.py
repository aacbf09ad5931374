"""Turns the schedule's questions into queries about candidates in the pool."""

from collections.abc import Sequence
from dataclasses import asdict

import numpy as np

from siameseduo.learning.adaptive.geometry import squared_distances
from siameseduo.learning.adaptive.memory import Memory
from siameseduo.learning.adaptive.options import AdaptiveOptions
from siameseduo.learning.adaptive.persistence import persistence
from siameseduo.learning.adaptive.pool import Pool, positions_of
from siameseduo.learning.adaptive.predictor import Predictor
from siameseduo.learning.adaptive.questions import REASONS, Cover, Shortlist
from siameseduo.learning.adaptive.scaling import fit_scaling, scaled
from siameseduo.learning.adaptive.schedule import Kind, Schedule
from siameseduo.learning.method import Candidate, Choice, Floats, MethodConfig, State

_NEAREST = 3
_PLENTY = 20  # examples a class, past which the most central readings would only bias the spreads
_SURVEYED = 96  # readings seen before a cold start spends its loan
_WAITING = 256  # the latest open queries that are taken into account


class Asker:
    def __init__(self, config: MethodConfig, options: AdaptiveOptions, memory: Memory) -> None:
        self._budget, self._seed = config.budget, config.seed
        self._options, self._memory = options, memory
        self.pool = Pool(memory.features.shape[1])
        self.schedule = Schedule()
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
        known = np.count_nonzero(np.bincount(memory.labels))
        lost = np.count_nonzero(np.bincount(memory.labels[memory.confirmed])) < known
        waiting = np.array(open_queries[-_WAITING:]).reshape(-1, memory.features.shape[1])
        if predictor is None or (known < 2 and not schedule.surveyed):
            return self._begin(tokens, waiting, predictor)
        lasting = predictor.weights["lasting"]
        kinds = schedule.kinds(tokens, self.pool.audit is not None, lost, lasting)
        if (kind := next(kinds, None)) is None or not (candidates := self.pool.choices(era)):
            return []

        positions = positions_of(candidates)
        sources = [candidate.source for candidate in candidates]
        verdict = predictor.judge(self.pool.features(candidates), sources, positions)
        held, asked = predictor.committee.view(memory.features), predictor.committee.view(waiting)
        placed = predictor.committee.novelty.placed
        age = (schedule.position - positions).clip(0) * self._budget
        shortlist = Shortlist(
            verdict.probabilities,
            predictor.weights["rarity"],
            np.exp(-(age - age.min()) * (0.1 + 15 * lasting**2)) + 1e-9,
            verdict.novel,
            verdict.distance,
            predictor.weights["familiar"],
            np.array([candidate.sampled for candidate in candidates]),
            Cover(verdict.view.telling, [held.telling[memory.confirmed], asked.telling]),
            Cover(placed(verdict.view.scaled), [placed(asked.scaled)]),
        )
        plenty = np.count_nonzero(memory.confirmed) > _PLENTY * known and not lost
        chosen: list[Choice] = []
        while kind:
            if kind in ("cover", "uncertain") and schedule.wonder >= 3 and shortlist.best("unfamiliar") is not None:
                kind = "unfamiliar"
            elif kind == "cover" and plenty:
                kind = "sample"
            if (row := self._row(kind, candidates, shortlist)) is not None:
                shortlist.take(row)
                schedule.count(kind, lasting)
                note = {
                    "votes": verdict.votes[:, row].copy(),
                    "classes": predictor.classes,
                    "kind": kind,
                    "typical": 0.2 if kind in ("uncertain", "novel", "unfamiliar") else 1.0,
                    "value": float(verdict.interest[row] + (kind == "novel")),
                }
                chosen.append(self._choice(candidates[row], kind, note, predictor, held.scaled))
            kind = next(kinds, None) if len(chosen) < tokens else None
        return chosen

    def _row(self, kind: Kind, candidates: Sequence[Candidate], shortlist: Shortlist) -> int | None:
        if kind == "audit":
            rows = [row for row, each in enumerate(candidates) if each is self.pool.audit]
            return rows[0] if rows else None  # it may have been asked about as novel
        if not self._options.uses("choice"):
            self.schedule.novel = False
            return None if kind == "novel" else shortlist.last()
        row = shortlist.best(kind)
        if kind == "novel":
            self.schedule.novel = row is not None
        return row

    def _begin(self, tokens: int, waiting: Floats, predictor: Predictor | None) -> list[Choice]:
        """Ask about the first reading, then spread the loan over the kinds of reading seen."""
        schedule, candidates = self.schedule, self.pool.choices(0, everything=True)
        ready = len(self.pool.sample) >= min(_SURVEYED, self.pool.size)
        if ready and not schedule.surveyed:
            schedule.surveyed, count = True, tokens
        else:
            count = int(predictor is None and (not len(waiting) or schedule.due >= 1))
        if not count or not candidates:
            return []
        schedule.due = 0
        features = self.pool.features(candidates)
        known = np.concatenate([waiting, self._memory.features])
        scaling = fit_scaling(np.concatenate([features, known]))
        points = np.nan_to_num(scaled(scaling, features))
        cover = Cover(points, [np.nan_to_num(scaled(scaling, known))])
        # Where states last, these readings show only one or two, and the rest are yet to come.
        lasting, _ = persistence(points, [candidate.source for candidate in candidates])
        held = predictor.committee.view(self._memory.features).scaled if predictor else points[:0]
        chosen: list[Choice] = []
        for _ in range(max(int(count * (1 - lasting)), 1)):
            gains = cover.gains(np.ones(len(points)))
            if gains[row := int(gains.argmax())] < 1e-3:
                break
            cover.take(row)
            chosen.append(self._choice(candidates[row], "cover", {"value": 1.0}, predictor, held))
        return chosen

    def _choice(
        self,
        candidate: Candidate,
        kind: Kind,
        note: State,
        predictor: Predictor | None,
        held: Floats,
    ) -> Choice:
        """`held` is the memory, scaled."""
        audit = candidate is self.pool.audit
        if audit:
            self.schedule.plan_audit(self._budget, self._seed)
        self.pool.strike(candidate)
        note |= {"published": candidate.probabilities, "power": 1.0, "audit": audit}
        if predictor is None:
            return Choice(candidate, REASONS[kind], (), note)
        committee = predictor.committee
        point = committee.novelty.placed(committee.view(candidate.features[None]).scaled)
        distances = np.sqrt(squared_distances(point, committee.novelty.placed(held))[0])
        rows = np.argsort(distances, kind="stable")[:_NEAREST]
        nearest = [(self._memory.example(row), float(distances[row])) for row in rows]
        return Choice(
            candidate, REASONS[kind], nearest, note | {"power": predictor.weights["power"]}
        )

    def state(self) -> State:
        return {"pool": self.pool.state(), "schedule": asdict(self.schedule)}

    def restore(self, state: State) -> None:
        self.pool.restore(state["pool"])
        self.schedule = Schedule(**state["schedule"])
