"""The parts that a model is stored in, beside those that it has one of for each source or id."""

from msgspec import Struct, field

from siameseduo.checks.classifier.tolerance import StoredNormal, Wander
from siameseduo.learning.method import Insight, State
from siameseduo.model.labels.classes import StoredClasses
from siameseduo.model.offsets import Offsets
from siameseduo.model.queries.budget import Tokens
from siameseduo.model.totals import Totals
from siameseduo.signals.schema import Schema
from siameseduo.storage.parts import Part


class Published(Struct):
    """All that scoring needs."""

    identity: State  # the method, its options and the seed
    version: int
    born: int  # the version at which it was made, rebuilt or reset
    schema: Schema | None
    classes: list[str]
    weights: State
    wander: Wander | None
    taught: list[str] | None = None  # format 1 does not say
    withdrawn: list[str] = []  # the classes that are no longer shown or predicted

    @property
    def standing(self) -> list[str]:
        return [name for name in self.classes if name not in self.withdrawn]

    @property
    def with_examples(self) -> list[str]:
        return self.classes if self.taught is None else self.taught


class Training(Struct):
    method: State | None
    classes: StoredClasses
    pinned: dict[str, list[str]]
    normal: StoredNormal


class Ledger(Struct):
    """What changes with every report."""

    version: int
    totals: Totals = field(name="tally")
    budget: Tokens = field(name="bucket")
    asked_today: list[tuple[float, str, str]] = field(name="shortlist")
    offsets: tuple[Offsets, Offsets, Offsets] = field(name="marks")  # readings, labels and ticks
    open_queries: int
    insight: Insight | None
    applied_floor: Offsets = {}
    topic_ids: dict[str, str] = {}
    counts: dict[str, int] = {}
    names: list[str] = []  # that people have given to anomalies


WEIGHTS, TRAINER, LEDGER = (
    Part("weights", Published),
    Part("trainer", Training),
    Part("ledger", Ledger),
)
WATCH = Part("watch", State)  # what the method has gathered from unlabelled readings
