"""What every method provides: a scoring half and a learning half.

The halves may live on different machines. Weights travel one way, as a `State`; candidates for
labelling travel the other. Classes are indices here, in the order that the model met them.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, ValidationError

from siameseduo.errors import InputError, describe

Floats = NDArray[np.floating[Any]]
Integers = NDArray[np.int64]
Mask = NDArray[np.bool_]
Bytes = NDArray[np.uint8]
# Nested dicts (text keys) and lists of numeric arrays and JSON scalars.
State = dict[str, Any]


class Series(NamedTuple):
    """A row is runs of `period` features, and the last `length` of each are one signal in time."""

    length: int
    period: int


@dataclass(frozen=True)
class MethodConfig:
    """The part of a model's settings that a method is built from."""

    budget: float = 0.01
    seed: int = 0
    engine: str = "compiled"
    device: str = "cpu"
    declared_classes: int = 0
    strategy: str | None = None
    options: Mapping[str, Any] = field(default_factory=dict)
    series: Series | None = None  # if the model has raw windows


class Options(BaseModel):
    """The base of each method's own options. An unknown name is an error."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    @classmethod
    def parse(cls, given: Mapping[str, Any]) -> Self:
        try:
            return cls(**given)
        except ValidationError as error:
            raise InputError(f"setting options.{describe(error)}") from error


@dataclass(frozen=True)
class Allowance:
    """How the model's token bucket fills: `rate` a reading, from `start`, up to `cap`."""

    rate: float
    cap: float
    start: float = 0.0


@dataclass(frozen=True)
class Scores:
    """What a scorer says of a batch, with a row for each reading.

    `probabilities` has no columns while the method cannot predict.
    """

    probabilities: Floats
    novel: Mask
    requested: Mask  # put forward by the query rule
    sampled: Mask  # drawn uniformly, whatever the reading holds
    departures: Floats | None = None  # from each source's recent level, if the method follows it


@dataclass(frozen=True, slots=True)
class Candidate:
    """A requested or sampled reading, as it reaches the learning half. It owns its arrays."""

    id: str
    source: str
    time: float  # for people to read; methods count in positions
    position: int  # how many readings the model had counted before this one
    features: Floats  # raw float64; NaN is a missing value, and nothing is infinite
    probabilities: Floats  # as published, so it may lack the newest classes
    novel: bool
    requested: bool
    sampled: bool
    departure: Floats | None = None  # its row of `Scores.departures`


def stacked(departures: Sequence[Floats | None], width: int = 0) -> Floats:
    """A row of NaN for each that is not known. With none known, there are `width` columns."""
    known = {row: each for row, each in enumerate(departures) if each is not None}
    table = np.full((len(departures), max(map(len, known.values()), default=width)), np.nan)
    if known:
        table[list(known)] = list(known.values())
    return table


def departure_in(table: Floats | None, row: int) -> Floats | None:
    """A row of `stacked`."""
    is_known = table is not None and table.shape[1] and not np.isnan(table[row, 0])
    return table[row].copy() if table is not None and is_known else None


@dataclass(frozen=True, slots=True)
class Example:
    """A labelled reading, as a trainer learns it."""

    id: str
    features: Floats
    label: int
    source: str = ""
    position: int = 0  # of its reading if it was asked for, else of its arrival
    note: State | None = None  # its `Choice.note`; None if nobody asked for it
    pinned: bool = False


@dataclass(frozen=True)
class Choice:
    """A candidate that becomes a query."""

    candidate: Candidate
    reason: str
    nearest: Sequence[tuple[Example, float]] = ()  # labelled examples, with their distances
    note: State = field(default_factory=dict)  # comes back with the label


@dataclass(frozen=True)
class Insight:
    """What a method can say of itself."""

    accuracy: tuple[float, float, float] | None = None  # estimate, then its 95% interval
    drift_alarms: int = 0
    last_alarm: int | None = None  # a position


class Scorer(Protocol):
    """Predicts, and runs the query rule. How readings are split into calls changes nothing."""

    def adopt(self, weights: State) -> None:
        """Use `Trainer.weights()` from now on. Until the first call, no class is known."""

    def score(self, features: Floats, sources: Sequence[str]) -> Scores: ...

    def horizon(self) -> int:
        """A countdown, from at least one, of readings until the learning half should hear."""

    def state(self) -> State:
        """All but the weights."""

    def restore(self, state: State) -> None: ...


class Trainer(Protocol):
    """Learns from examples, watches the stream and chooses queries."""

    def learn(self, examples: Sequence[Example]) -> None:
        """Take in examples; one with a known id replaces the earlier."""

    def forget(self, ids: Collection[str]) -> None: ...

    def observe(self, position: int, candidates: Sequence[Candidate]) -> bool:
        """Hear that `position` readings have passed. True if `weights()` or `state()` changed."""

    def choose(self, tokens: int, waiting: Sequence[Floats]) -> Sequence[Choice]:
        """Follows each `observe`: pick at most `tokens`, given the open queries' features."""

    def memory(self) -> tuple[Sequence[Example], Floats]:
        """The examples held, and their encodings."""

    def insight(self) -> Insight: ...

    def weights(self) -> State:
        """What a scorer needs. Later training must not change the arrays returned."""

    def state(self) -> State:
        """With `watch()`, all that `restore` needs. Stored only when the weights change."""

    def watch(self) -> State:
        """The small part that `observe` and `choose` change. Stored often."""

    def restore(self, state: State, watch: State) -> None: ...


class Method(Protocol):
    """A way to learn: a scorer, a trainer, and how many queries they may ask.

    It is built as `Method(config: MethodConfig)`, and raises InputError for options that it cannot
    use.
    """

    @property
    def allowance(self) -> Allowance: ...

    def scorer(self) -> Scorer: ...

    def trainer(self, width: int) -> Trainer:
        """A fresh learning half for readings of `width` features."""
