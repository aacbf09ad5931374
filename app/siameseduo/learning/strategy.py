"""The papers' query rule: a strategy, consulted only while the budget allows."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Protocol

import numpy as np

from siameseduo.errors import InputError
from siameseduo.learning.budget import FadingBudget, steady_allowance
from siameseduo.learning.method import Allowance, Floats, Mask, MethodConfig, Scores, State
from siameseduo.learning.plugin import construct, import_plugin

SUPERVISED = "supervised"


class Strategy(Protocol):
    """Decides which readings to ask about.

    It is built with no arguments. Its attributes are saved, so they must be numbers or arrays.
    """

    def ask(self, criterion: float, probabilities: Floats, rng: np.random.Generator) -> bool:
        """Whether to ask about a reading. A low `criterion` means an unsure prediction."""


class VariableThreshold:
    """Asks when a prediction is less sure than a randomised threshold, which each query lowers."""

    def __init__(self) -> None:
        self.threshold = 1.0

    def ask(self, criterion: float, probabilities: Floats, rng: np.random.Generator) -> bool:
        asked = criterion <= self.threshold * rng.normal(1, 1)
        self.threshold *= 0.99 if asked else 1.01
        return asked


class Always:
    """Asks about every reading, which makes learning supervised."""

    def ask(self, criterion: float, probabilities: Floats, rng: np.random.Generator) -> bool:
        return True


def strategy_named(name: str | None) -> Strategy:
    if name is None or name == "threshold":
        return VariableThreshold()
    if name == SUPERVISED:
        return Always()
    if ":" not in name:
        raise InputError(
            f"unknown strategy {name!r}: use threshold, supervised or package.module:Name"
        )
    strategy: Strategy = construct(name, import_plugin(name), {})
    if not hasattr(strategy, "ask"):
        raise InputError(f"{name} is no strategy: it needs ask(criterion, probabilities, rng)")
    for attribute, value in vars(strategy).items():
        if np.asarray(value).dtype.kind not in "biuf":
            raise InputError(f"{name} cannot be saved: its {attribute} is not a number or an array")
    return strategy


def rule_allowance(config: MethodConfig) -> Allowance:
    strategy_named(config.strategy)  # a mistake shows now, not at the first reading
    if config.strategy == SUPERVISED:
        return Allowance(1.0, 1e9)
    return steady_allowance(config.budget)


class RuleScorer:
    """The scoring half of a method that asks by this rule. Each method adds its `predict`.

    >>> scorer = RuleScorer(MethodConfig(budget=0.01))
    >>> int(scorer.score(np.zeros((10_000, 1)), [""] * 10_000).requested.sum())
    119
    """

    def __init__(self, config: MethodConfig) -> None:
        self._supervised = config.strategy == SUPERVISED
        self._strategy = strategy_named(config.strategy)
        self._budget = FadingBudget(config.budget)
        self._rng = np.random.default_rng([config.seed, 1])

    def predict(self, features: Floats) -> tuple[Floats, Floats]:
        """Each reading's probabilities and query criterion. Here, no class is known yet."""
        return np.empty((len(features), 0)), np.zeros(len(features))

    def score(self, features: Floats, sources: Sequence[str]) -> Scores:
        probabilities, criteria = self.predict(features)
        none = np.zeros(len(features), bool)
        return Scores(probabilities, none, self.requests(criteria, probabilities), none)

    def requests(self, criteria: Floats, probabilities: Floats) -> Mask:
        """Reading by reading. With no prediction to judge, it asks whenever the budget allows."""
        requested = np.full(len(criteria), self._supervised)
        if self._supervised:
            return requested
        row = self._budget.wait
        while row < len(criteria):
            asked = not probabilities.shape[1] or bool(
                self._strategy.ask(float(criteria[row]), probabilities[row], self._rng)
            )
            requested[row] = asked
            self._budget.record(asked)
            row += 1 + self._budget.wait
        self._budget.wait = row - len(criteria)
        return requested

    def horizon(self) -> int:
        return 1 if self._supervised else self._budget.wait + 1

    def state(self) -> State:
        return {
            "strategy": dict(vars(self._strategy)),
            "budget": asdict(self._budget),
            "rng": self._rng.bit_generator.state,
        }

    def restore(self, state: State) -> None:
        vars(self._strategy).update(state["strategy"])
        self._budget = FadingBudget(**state["budget"])
        self._rng.bit_generator.state = state["rng"]
