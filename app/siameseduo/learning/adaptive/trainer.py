"""The learning half: takes labels in, watches for drift and makes the weights."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import asdict

import numpy as np

from siameseduo.learning.adaptive import last_label
from siameseduo.learning.adaptive.asking import Asker
from siameseduo.learning.adaptive.calibration import Record
from siameseduo.learning.adaptive.committee import Committee
from siameseduo.learning.adaptive.drift import Drift
from siameseduo.learning.adaptive.fitting import Fitter
from siameseduo.learning.adaptive.geometry import quantile
from siameseduo.learning.adaptive.memory import Memory
from siameseduo.learning.adaptive.options import AdaptiveOptions
from siameseduo.learning.adaptive.persistence import label_persistence, persistence
from siameseduo.learning.adaptive.pool import positions_of
from siameseduo.learning.adaptive.predictor import Predictor
from siameseduo.learning.adaptive.scorer import EAGER
from siameseduo.learning.adaptive.stacking import Stack, pooled
from siameseduo.learning.engines import Engine
from siameseduo.learning.method import (
    Candidate,
    Choice,
    Example,
    Floats,
    Insight,
    MethodConfig,
    State,
)

_FAM=2.5
_REHEARSED = 128  # taught examples that try the members before they are learned
_REQUESTED = 0.1  # of readings
_GAUGED = 48  # sampled readings from which that share's threshold is set


class AdaptiveTrainer:
    def __init__(
        self, config: MethodConfig, options: AdaptiveOptions, engine: Engine, width: int
    ) -> None:
        self._gap = 1 / max(config.budget, 1e-6)  # readings between labels
        self._options, self._engine = options, engine
        self._memory = Memory(width, options.memory)
        self._fitter = Fitter(width, options, engine, config.seed)
        self._stack = Stack(len(options.members))
        self._record, self._drift = Record(), Drift()
        self._asker = Asker(config, options, self._memory)
        self._weights: State = {"position": 0, "eager_until": EAGER, "classes": 0}
        self._predictor: Predictor | None = None
        self._unfitted = 0  # examples
        self._learned_at = 0  # a position

    def learn(self, examples: Sequence[Example]) -> None:
        if not (news := self._memory.news(examples)):
            return
        classes = max(self._weights["classes"], 1 + max(example.label for example in news))
        self._weights = self._weights | {"classes": classes}
        self._learned_at = self._asker.schedule.position
        ids = {example.id for example in news}
        corrected = not ids.isdisjoint(self._memory.ids)
        self._withdraw(ids)
        taught = [example for example in news if example.note is None]
        if len(taught) > max(len(self._memory), 15):
            self._rehearse(taught)
        chances = [self._hear(example, example.note) if example.note else 0.0 for example in news]
        self._memory.add(news, chances)
        self._unfitted += len(news)
        # A large memory gains little from one more example that it had foreseen.
        if corrected or min(chances) < 0.5 or self._unfitted >= len(self._memory) / 100:
            self._refit()
        else:
            self._publish(self._weights["committee"])

    def forget(self, ids: Collection[str]) -> None:
        self._withdraw(ids)
        if self._memory.remove(ids):
            self._refit()

    def observe(self, position: int, candidates: Sequence[Candidate]) -> bool:
        self._asker.observe(position, candidates, self._weights.get("pace", 1))
        if self._predictor is None:
            return False
        if self._options.uses("reading_alarms"):
            self._watch_readings(position, candidates)
        # With no labels, the weights catch up with the readings at ever longer intervals.
        fitted = self._weights["position"]
        wait = max(fitted - self._learned_at, min(max(fitted, 32), max(4 * self._gap, 256)))
        if position < fitted + wait:
            return False
        self._refit()
        return True

    def choose(self, tokens: int, waiting: Sequence[Floats]) -> Sequence[Choice]:
        if tokens < 1:
            return []
        return self._asker.choose(tokens, waiting, self._predictor, self._drift.era)

    def _watch_readings(self, position: int, candidates: Sequence[Candidate]) -> None:
        heard = [c for c in candidates if c.sampled and len(c.probabilities)]
        if sum(self._drift.hear_reading(c.probabilities, c.novel) for c in heard):
            self._asker.schedule.check = True
            if self._weights["lasting"] < 0.5:  # or it is only the next state
                self._drift.count_alarm(position)

    def _withdraw(self, ids: Collection[str]) -> None:
        self._stack.forget(ids)
        self._record.forget(ids)

    def _rehearse(self, taught: Sequence[Example]) -> None:
        """Learn two thirds of each class, and try the members on the rest."""
        left = Counter(example.label for example in taught)
        held_back = {label: count // 3 for label, count in left.items()}
        early, late = [], []
        for example in taught:
            (late if left[example.label] <= held_back[example.label] else early).append(example)
            left[example.label] -= 1
        if not late:
            return
        self._memory.add(early, [0.0] * len(early))
        self._unfitted += len(early)
        self._refit()
        assert self._predictor is not None
        late = late[:: -(-len(late) // _REHEARSED)]
        committee = self._predictor.committee
        votes = committee.votes(committee.view(np.array([example.features for example in late])))
        votes = np.pad(votes, ((0, last_label.VOTES), (0, 0), (0, 0)))
        for row, example in enumerate(late):
            self._stack.record(example.id, votes[:, row], committee.classes, example.label, 0.5)

    def _hear(self, example: Example, note: State) -> float:
        """Score what was said of a queried reading. Returns the chance that its label has now."""
        label, predictor, drift = example.label, self._predictor, self._drift
        self._record.add(example.id, note["published"], note["power"], label, note["audit"])
        if "votes" in note:
            self._stack.record(example.id, note["votes"], note["classes"], label)
        vouched = self._memory.confirmed[self._memory.labels == label].sum()
        if note.get("kind") in ("novel", "unfamiliar"):
            missed = note["published"].argmax() != label
            self._asker.schedule.wonder += 1.5 if vouched < 8 else missed and note["kind"] == "novel"
        if predictor is None or label not in predictor.classes or len(predictor.classes) < 2:
            return 0.0
        verdict = predictor.judge(
            example.features[None], [example.source], np.array([example.position])
        )
        # A run of errors flattens the stack, which must not blind the alarm to that very run.
        sure = self._stack.at_full_strength(predictor.weights["stack"])
        chance = float(pooled(sure, verdict.votes)[0, np.searchsorted(predictor.classes, label)])
        if not vouched or example.position < drift.era:
            return 0.0
        if self._options.uses("label_alarms"):
            if drift.hear_label(
                example.id, label, example.position, chance, len(predictor.classes), self._weights["lasting"]):
                self._begin_era(len(predictor.classes))
                return 0.0
            self._asker.schedule.check = drift.suspicious
        # Where states last, a surprising label is more often a new state than a slip.
        return max(chance, 0.1 * self._weights["lasting"])

    def _begin_era(self, classes: int) -> None:
        schedule = self._asker.schedule
        # Those errors were the drift's: they say nothing of the members, or of who gave the labels.
        self._stack.forget(self._drift.surprises)
        self._record.excuse(self._drift.surprises)
        self._drift.begin_era(schedule.position)
        schedule.check, schedule.recovery = False, int(2 * classes * (1 - self._weights["lasting"]))
        self._weights = self._weights | {"eager_until": schedule.position + EAGER}

    def _refit(self) -> None:
        pool, new, self._unfitted = self._asker.pool, max(self._unfitted, 1), 0
        if not len(self._memory):
            kept = {key: self._weights[key] for key in ("position", "eager_until", "classes")}
            self._weights, self._predictor = kept, None
            return
        readings, positions = pool.features(pool.sample), positions_of(pool.sample)
        sources = [candidate.source for candidate in pool.sample]
        eras = np.array(self._drift.eras, np.int64)
        fitted = self._fitter.fit(self._memory, eras, readings, positions >= self._drift.era, new)
        committee = Committee(fitted, self._engine)
        view, familiar = committee.view(readings), 1.0
        if sources:
            distances = committee.novelty.distances(view.scaled[-2 * _GAUGED :])[1]
            familiar = float(np.clip(_FAM * quantile(distances, 0.7), 0.05, 1))
        lasting, step = persistence(view.whitened, sources)
        asked = np.flatnonzero(self._memory.asked)[-128:]
        labels, theirs = self._memory.labels[asked], [self._memory.sources[row] for row in asked]
        lasting = max(lasting, label_persistence(labels, theirs))
        span = self._gap * max(len(set(sources)), 1) / 2
        self._weights = self._weights | {"lasting": lasting, "step": step, "span": span, "familiar": familiar}
        predictor = self._publish(fitted)
        threshold, doubt = 0.0, 1.0
        if sources:
            rows = slice(-_GAUGED, None)
            verdict = predictor.judge(readings[rows], sources[rows], positions[rows])
            threshold = quantile(verdict.interest, 1 - _REQUESTED)
            doubt = float(1 - verdict.probabilities.max(axis=1).mean())
        # The surer the model, and the longer its states last, the more of the budget it saves.
        pace = max(min(4 * doubt, 1), 0.55) * (1 - lasting) + 0.9 * lasting
        self._weights |= {"threshold": threshold, "pace": pace}

    def _publish(self, fitted: State) -> Predictor:
        """Join a fitted committee to the parts that every label changes."""
        options, memory, weights = self._options, self._memory, self._weights
        committee = Committee(fitted, self._engine)
        lasting = weights["lasting"] * options.uses("last_label")
        counts = np.bincount(memory.labels, memory.confirmed, weights["classes"])[committee.classes]
        self._weights = weights | {
            "position": self._asker.schedule.position,
            "committee": fitted,
            "last_labels": last_label.fit(memory, committee, weights["span"], weights["step"]),
            "stack": self._stack.fit(lasting)
            if options.uses("stacking")
            else self._stack.usual(lasting),
            "power": self._record.power() if options.uses("calibration") else 1.0,
            "rarity": ((counts.mean() + 2) / (counts + 2)).astype(np.float32),
        }
        self._predictor = Predictor(self._weights, self._engine)
        return self._predictor

    def memory(self) -> tuple[Sequence[Example], Floats]:
        examples = [self._memory.example(row) for row in range(len(self._memory))]
        points = self._memory.features
        if self._predictor:
            points = self._predictor.committee.view(points).scaled
        return examples, self._fitter.duo.encode(points)

    def insight(self) -> Insight:
        return Insight(self._record.accuracy(), self._drift.alarms, self._drift.last_alarm)

    def weights(self) -> State:
        return self._weights

    def state(self) -> State:
        return {
            "weights": self._weights,
            "memory": self._memory.state(),
            "fitter": self._fitter.state(),
            "stack": self._stack.state(),
            "record": self._record.state(),
            "unfitted": self._unfitted,
            "learned_at": self._learned_at,
        }

    def watch(self) -> State:
        return {"asker": self._asker.state(), "drift": asdict(self._drift)}

    def restore(self, state: State, watch: State) -> None:
        self._weights = dict(state["weights"])
        self._predictor = (
            Predictor(self._weights, self._engine) if "stack" in self._weights else None
        )
        self._memory.restore(state["memory"])
        self._fitter.restore(state["fitter"])
        self._stack.restore(state["stack"])
        self._record.restore(state["record"])
        self._unfitted, self._learned_at = state["unfitted"], state["learned_at"]
        self._asker.restore(watch["asker"])
        self._drift = Drift(**watch["drift"])
