"""The learning half: takes labels in, watches for drift and makes the weights."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import asdict
from typing import get_args

import numpy as np

from siameseduo.errors import InputError
from siameseduo.learning.adaptive import last_label
from siameseduo.learning.adaptive.calibration import UNCALIBRATED, PredictionLog
from siameseduo.learning.adaptive.committee import Committee
from siameseduo.learning.adaptive.convolutions import SHORTEST
from siameseduo.learning.adaptive.drift import DriftDetector, Forecast
from siameseduo.learning.adaptive.fitting import CommitteeFitter
from siameseduo.learning.adaptive.memory import YOUNG, ExampleMemory
from siameseduo.learning.adaptive.options import AdaptiveOptions
from siameseduo.learning.adaptive.predictor import Predictor
from siameseduo.learning.adaptive.query_selection import QuerySelector, note_of
from siameseduo.learning.adaptive.schedule import ODD, Kind
from siameseduo.learning.adaptive.scorer import EAGER
from siameseduo.learning.adaptive.stacking import IDLE, Stacker, pooled
from siameseduo.learning.adaptive.stream_statistics import (
    LASTING,
    REQUESTED,
    measure_demand,
    measure_stream,
)
from siameseduo.learning.adaptive.training_set import Readings
from siameseduo.learning.method import (
    Candidate,
    Choice,
    Example,
    Floats,
    Insight,
    MethodConfig,
    Series,
    State,
    stacked,
)
from siameseduo.learning.networks.engines import Engine

_VALIDATED = 128  # taught examples that try the members before they are learned
_STALE = 12  # labels' worth of readings


class AdaptiveTrainer:
    """The adaptive method's learning half, which runs on the model's owner.

    Each answer first scores what was predicted for its reading. That weighs the voters, calibrates
    the probabilities and tests for drift. The example then joins the memory, and the committee is
    fitted again, unless a large memory had foreseen the label. Between labels, the trainer chooses
    queries from the scorers' candidates.
    """

    def __init__(
        self, config: MethodConfig, options: AdaptiveOptions, engine: Engine, width: int
    ) -> None:
        self._gap = 1 / max(config.budget, 1e-6)  # readings between labels
        self._options, self._engine = options, engine
        self._memory = ExampleMemory(width, options.memory)
        series = _series(config, options, width)
        self._fitter = CommitteeFitter(width, series, options, engine, config.seed)
        self._takes_departures = not (series or {"siamese", "departures"} & {*options.without})
        self._stack = Stacker(len(options.members))
        self._log, self._drift = PredictionLog(), DriftDetector()
        self._selector = QuerySelector(config, options, self._memory)
        self._weights: State = {"position": 0, "eager_until": EAGER, "classes": 0}
        self._predictor: Predictor | None = None
        self._unfitted = 0  # examples
        self._learned_at = 0  # a position

    def learn(self, examples: Sequence[Example]) -> None:
        if not (changed := self._memory.new_or_changed(examples)):
            return
        classes = max(self._weights["classes"], 1 + max(example.label for example in changed))
        self._weights = self._weights | {"classes": classes}
        self._learned_at = self._selector.schedule.position
        ids = {example.id for example in changed}
        corrected = not ids.isdisjoint(self._memory.ids)
        self._withdraw(ids)
        taught = [example for example in changed if example.note is None]
        if len(taught) > max(len(self._memory), 15):
            self._validate_members(taught)
        chances = [
            self._score_answer(example, example.note) if example.note else 0.0
            for example in changed
        ]
        self._memory.add(changed)
        self._unfitted += len(changed)
        odd = any(example.note and example.note["kind"] in ODD for example in changed)
        if self._predictor and not corrected and not odd and self._can_wait(min(chances)):
            self._publish(self._predictor.committee)
        else:
            self._refit(overruled=corrected or bool(taught))

    def _can_wait(self, chance: float) -> bool:
        """A large memory gains little from one more example that it had foreseen."""
        held = len(self._memory)
        foreseen = chance >= min(1, 200 / held + self._weights["lasting"]) / 2
        return bool(foreseen and self._unfitted < held / 80)

    def forget(self, ids: Collection[str]) -> None:
        self._withdraw(ids)
        if self._memory.remove(ids):
            self._refit(overruled=True)

    def observe(self, position: int, candidates: Sequence[Candidate]) -> bool:
        self._selector.observe(position, candidates, self._weights.get("pace", 1))
        if self._predictor is None:
            return False
        # With no labels, the weights catch up with the readings at ever longer intervals.
        fitted = self._weights["position"]
        wait = max(fitted - self._learned_at, min(max(fitted, 32), max(4 * self._gap, 256)))
        if position < fitted + wait or self._is_steady(fitted):
            return False
        self._refit()
        return True

    def choose(self, tokens: int, waiting: Sequence[Floats]) -> Sequence[Choice]:
        if tokens < 1:
            return []
        return self._selector.choose(tokens, waiting, self._predictor, self._drift.era)

    def note_on(self, example: Example, kind: str, departure: Floats | None) -> State:
        """For a question that another learner chose: the note that this one would have made."""
        kind = kind if kind in get_args(Kind) else "cover"
        note: State = {"kind": kind, "published": np.zeros(0), "calibration": UNCALIBRATED}
        note["departure"] = departure if self._takes_departures else None
        if (predictor := self._predictor) is None:
            return note
        assessment = predictor.assess(_reading_of(example, note))
        published = np.zeros(self._weights["classes"])
        published[predictor.classes] = assessment.probabilities[0]
        return note | {"published": published} | note_of(assessment, 0, predictor, kind)

    def _is_steady(self, fitted: int) -> bool:
        """Whether the readings since that position are as easy as those that it had seen."""
        since = [c.requested for c in self._selector.pool.sample if c.position >= fitted]
        return fitted >= EAGER and sum(since) < 2 * REQUESTED * len(since)

    def _withdraw(self, ids: Collection[str]) -> None:
        self._stack.forget(ids)
        self._log.forget(ids)

    def _validate_members(self, taught: Sequence[Example]) -> None:
        """Learn two thirds of each class, and try the members on the rest."""
        left = Counter(example.label for example in taught)
        held_back = {label: count // 3 for label, count in left.items()}
        early: list[Example] = []
        late: list[Example] = []
        for example in taught:
            (late if left[example.label] <= held_back[example.label] else early).append(example)
            left[example.label] -= 1
        if not late:
            return
        self._memory.add(early)
        self._unfitted += len(early)
        self._refit(overruled=True)
        assert self._predictor is not None
        late = late[:: -(-len(late) // _VALIDATED)]
        committee = self._predictor.committee
        votes = committee.votes(committee.view(np.array([example.features for example in late])))
        votes = np.pad(votes, ((0, last_label.VOTES), (0, 0), (0, 0)))
        for row, example in enumerate(late):
            self._stack.record(example.id, votes[:, row], committee.classes, example.label, 0.5)

    def _score_answer(self, example: Example, note: State) -> float:
        """Score what was said of a queried reading. Returns the chance that its label has now."""
        label, predictor, drift = example.label, self._predictor, self._drift
        self._log.add(example.id, note["published"], note["calibration"], label, note["kind"])
        if "votes" in note:
            self._stack.record(example.id, note["votes"], note["classes"], label)
        confirmed = self._memory.confirmed[self._memory.labels == label]
        held, vouched, lasting = len(confirmed), confirmed.sum(), self._weights.get("lasting", 0)
        if drift.eras and vouched < YOUNG:  # the model was still finding this class again
            self._log.excuse({example.id})
        if note["kind"] in ODD:  # such questions earn their keep by what they find
            missed = note["kind"] == "novel" and note["published"].argmax() != label
            self._selector.schedule.wonder += 1.5 if vouched < 8 else float(missed)
        elif held < YOUNG:  # so does a cold start's loan
            self._selector.schedule.exploring += (1 if held else 2) * (1 - lasting)
        if predictor is None or label not in predictor.classes or len(predictor.classes) < 2:
            return 0.0
        assessment = predictor.assess(_reading_of(example, note))
        # A run of errors flattens the stack, which must not blind the alarm to that very run.
        sure = self._stack.at_full_strength(predictor.weights["stack"])
        chances = pooled(sure, assessment.votes)[0]
        chance = float(chances[np.searchsorted(predictor.classes, label)])
        if held < YOUNG or not vouched or example.position < drift.era:
            return 0.0
        forecast = Forecast(int(predictor.classes[chances.argmax()]), chance, len(chances))
        if self._options.uses("label_alarms"):
            if drift.update_with_label(example, forecast, lasting, self._fitter.competence):
                self._begin_era(forecast.classes)
                return 0.0
            self._selector.schedule.check = drift.suspicious
        # Where states last, a surprising label is more often a new state than a slip.
        return max(chance, 0.1 * float(lasting))

    def _begin_era(self, classes: int) -> None:
        schedule = self._selector.schedule
        # Those errors were the drift's: they say nothing of the members, or of who gave the labels.
        self._stack.forget(self._drift.surprises)
        self._log.excuse(self._drift.surprises)
        self._drift.begin_era(schedule.position)
        schedule.check, schedule.recovery = False, int(2 * classes * (1 - self._weights["lasting"]))
        self._weights = self._weights | {"eager_until": schedule.position + EAGER}

    def _refit(self, overruled: bool = False) -> None:
        """`overruled` says that people have spoken unasked, so the last fit must not teach."""
        pool, new, self._unfitted = self._selector.pool, max(self._unfitted, 1), 0
        if not len(self._memory):
            kept = {key: self._weights[key] for key in ("position", "eager_until", "classes")}
            self._weights, self._predictor = kept, None
            return
        stale = self._selector.schedule.position - self._memory.positions[-1] > _STALE * self._gap
        lasting = self._weights.get("lasting", 0)
        sample, teacher = pool.batch(pool.sample), None if overruled else self._predictor
        eras = self._drift.eras
        fitted = self._fitter.fit(self._memory, sample, eras, new, lasting, stale, teacher)
        committee = Committee(fitted, self._engine)
        self._weights = self._weights | measure_stream(sample, self._memory, committee, self._gap)
        predictor = self._publish(committee)
        self._weights |= measure_demand(sample, predictor)

    def _publish(self, committee: Committee) -> Predictor:
        """Join a fitted committee to the parts that every label changes."""
        options, memory, weights = self._options, self._memory, self._weights
        lasting = weights["lasting"] * options.uses("last_label")
        counts = np.bincount(memory.labels, memory.confirmed, weights["classes"])[committee.classes]
        stack = (self._stack.fit if options.uses("stacking") else self._stack.usual)(lasting)
        if options.uses("siamese"):
            stack[0] = max(stack[0], IDLE)  # the first member always has a say
        calibration = self._log.fit(self._fitter.competence)
        follows = weights["lasting"] > LASTING or committee.uses_departures
        self._weights = weights | {
            "follows": self._takes_departures and follows,  # each source's level
            "position": self._selector.schedule.position,
            "committee": committee.weights,
            "last_labels": last_label.fit(memory, committee, weights["span"], weights["step"]),
            "stack": stack,
            "calibration": calibration if options.uses("calibration") else UNCALIBRATED,
            "rarity": ((counts.mean() + 2) / (counts + 2)).astype(np.float32),
        }
        self._predictor = Predictor(self._weights, self._engine)
        return self._predictor

    def memory(self) -> tuple[Sequence[Example], Floats]:
        examples = [self._memory.example(row) for row in range(len(self._memory))]
        if self._predictor is None:
            return examples, np.empty((0, 0))
        view = self._predictor.committee.view(self._memory.features, self._memory.departures)
        return examples, self._fitter.siamese.encode(view)

    def insight(self) -> Insight:
        return Insight(self._log.accuracy(), self._drift.alarms, self._drift.last_alarm)

    def weights(self) -> State:
        return self._weights

    def state(self) -> State:
        return {
            "weights": self._weights,
            "memory": self._memory.state(),
            "fitter": self._fitter.state(),
            "stack": self._stack.state(),
            "record": self._log.state(),
            "unfitted": self._unfitted,
            "learned_at": self._learned_at,
        }

    def watch(self) -> State:
        return {"asker": self._selector.state(), "drift": asdict(self._drift)}

    def restore(self, state: State, watch: State) -> None:
        self._weights = dict(state["weights"])
        self._predictor = (
            Predictor(self._weights, self._engine) if "stack" in self._weights else None
        )
        self._memory.restore(state["memory"])
        self._fitter.restore(state["fitter"])
        self._stack.restore(state["stack"])
        self._log.restore(state["record"])
        self._unfitted, self._learned_at = state["unfitted"], state["learned_at"]
        self._selector.restore(watch["asker"])
        self._drift = DriftDetector(**watch["drift"])


def _reading_of(example: Example, note: State) -> Readings:
    about = [example.source], np.array([example.position]), stacked([note.get("departure")])
    return Readings(example.features[None], *about)


def _series(config: MethodConfig, options: AdaptiveOptions, width: int) -> Series | None:
    series = config.series or (Series(options.series, options.series) if options.series else None)
    if series and width % series.period:
        raise InputError(f"{width} features are not whole series of {series.period} values")
    return series if series and series.length >= SHORTEST and options.uses("convolutions") else None
