"""Sources' states of formats 1 and 2, in checkpoints, warm-up histories and learners' files."""

from collections.abc import Iterator, Sequence
from math import inf, nan
from typing import Any

import msgspec
import numpy as np
from msgspec import Struct, field

from siameseduo.checks.classifier.baselines import Baseline, SourceBaseline
from siameseduo.checks.classifier.check import ClassifierState
from siameseduo.checks.classifier.joins import LastValues
from siameseduo.checks.classifier.reader import RecentReadings
from siameseduo.checks.classifier.windows import OpenWindow
from siameseduo.events.updates import NOWHERE, Position
from siameseduo.monitor.pages import PAGE, Page, ReadUntil, WarmStart
from siameseduo.monitor.sources import Condition, Source, SourceState
from siameseduo.signals.clock import SourceClock
from siameseduo.signals.preparation import SourceValues
from siameseduo.signals.schema import Schema
from siameseduo.signals.table import Learned
from siameseduo.signals.trends import RecentPoints
from siameseduo.storage.migrations import usual
from siameseduo.storage.migrations.events import OldFinding, OldPeriod, slot_of
from siameseduo.storage.migrations.presence import presence_records
from siameseduo.storage.migrations.upgrading import Tree
from siameseduo.storage.parts import Part


class OldMovement(Struct, array_like=True):
    since: float = -inf
    held: bytes = b""  # float64s: each feature's value, then when each last moved, or inf
    constant: list[str] | None = None


class _OldCondition(Struct, array_like=True):
    spoke: float = -inf
    judged: float = -inf
    set_backs: int = 0
    overhauls: int = 0
    period: OldPeriod | None = None
    movement: OldMovement = field(default_factory=OldMovement)
    leap: tuple[float, str | None] | None = None
    open: dict[str, OldFinding] = {}
    sent: Position = NOWHERE
    announced: bool = False


class _OldLearned(Struct):
    signals: tuple[str, ...]
    data: bytes
    warm_until: float | None
    overhauls: int = 0


class OldState(Struct, array_like=True):
    heard: float
    trend: bytes = b""
    trend_time: float = -inf
    predicted: str | None = ""
    recent: tuple[SourceClock, LastValues, OpenWindow] | None = None
    baseline: SourceBaseline | None = None
    condition: _OldCondition | None = None
    learned: _OldLearned | None = None
    values: list[Any] | None = None


def upgraded_page(tree: Tree) -> Tree:
    old = msgspec.msgpack.decode(tree["states"].data, type=list[tuple[OldState, ReadUntil]])
    schema = Part("schema", Schema).read(tree["schema"]) if tree.get("schema") else None
    states = [(_state(state, schema), further) for state, further in old]
    return tree | {"states": np.frombuffer(msgspec.msgpack.encode(states), np.uint8)}


def upgraded_roster(tree: Tree) -> Tree:
    """The state topic had the whole page where it now has the roster."""
    page = PAGE.read(upgraded_page(tree))
    sources = page.sources()
    signals = sum(len(each.state.learned.names) for each in sources if each.state.learned)
    listed = {"names": page.names, "times": [each.latest_time for each in sources]}
    return listed | {"signals": signals, "warming": page.warming, "page": page}


def upgraded_history(tree: Tree) -> Tree:
    old = msgspec.convert(tree, _OldLearned)
    return msgspec.to_builtins(WarmStart(usual.learned(old.signals, old.data), old.warm_until))  # type: ignore[no-any-return]


def upgraded_local(local: Tree, schema: Schema | None) -> Tree:
    """The scoring half in a learner's file."""
    scoring = local["scoring"]
    scoring = scoring | {"schema": scoring.get("reader", scoring)["schema"]}
    if page := local.get("sources"):
        page = upgraded_page(page | {"schema": page.get("schema") or schema or scoring["schema"]})
    else:
        sources = _format_1_sources(scoring, schema)
        page = Page.of(sources, [source.state for source in sources], {}, {})
    return {"fleet_time": 0, "counts": {}} | local | {"scoring": scoring, "sources": page}


def _state(old: OldState, schema: Schema | None) -> SourceState:
    features, fields = (schema.names, schema.fields.names) if schema else ((), ())
    trend = _points(old, len(features))
    state = SourceState(old.heard, predicted=old.predicted)
    state.classifier = ClassifierState(trend, baseline=old.baseline)
    if old.recent:
        state.clock, state.classifier.recent = old.recent[0], RecentReadings(*old.recent[1:])
    if old.values:
        rows, totals, *rest = old.values
        totals = {name: [nan if each is None else each for each in t] for name, t in totals.items()}
        state.values = msgspec.convert([rows, totals, *rest], SourceValues)
    if own := old.condition:
        findings = {slot_of(slot): each.upgraded(fields) for slot, each in own.open.items()}
        about = own.set_backs, findings, own.sent, own.announced, own.overhauls
        state.condition = Condition(own.spoke, -inf, *about, tidy_at=own.spoke)
        state.classifier.period = own.period.upgraded(own.judged) if own.period else None
        state.learned = _learned(
            old.learned, own, old.recent[0].step if old.recent else 0, features
        )
        if state.learned.names == features:
            state.trend = _points(old, len(features))
    return state


def _learned(
    old: _OldLearned | None, own: _OldCondition, step: float, features: Sequence[str]
) -> Learned:
    learned = Learned(tuple(features) if own.movement.held else (), {})
    if old and old.overhauls >= own.overhauls:
        learned = usual.learned(old.signals, old.data)
    about = learned.names, own.spoke, step, features, own.movement.held
    learned.records["presence"] = presence_records(*about)
    return learned


def _points(old: OldState, width: int) -> RecentPoints:
    size = 8 + 4 * width
    starts = range(0, len(old.trend), size) if len(old.trend) % size == 0 else ()
    return RecentPoints([old.trend[start : start + size] for start in starts], old.trend_time)


def _format_1_sources(scoring: Tree, schema: Schema | None) -> list[Source]:
    """It kept windows, joins and baselines apart."""
    states: dict[str, SourceState] = {}

    def own(name: str, time: float = -inf) -> ClassifierState:
        state = states.setdefault(name, SourceState(0, SourceClock()))
        assert state.clock is not None
        state.clock.time = max(state.clock.time, time)
        return state.classifier

    def recent(name: str, time: float) -> RecentReadings:
        found = own(name, time).recent = own(name).recent or RecentReadings()
        return found

    held = scoring["reader"]["held"]
    for name, values, latest, due in _held(held.get("joins")):
        recent(name, latest).joined = LastValues(values, due)
    for name, values, latest, due in _held(held.get("windows")):
        recent(name, latest).window = OpenWindow(values, latest, due)
    for name, saved in (scoring["leveller"] or {}).items():
        packed, rows = Baseline(**saved["baseline"]).packed(), np.array(saved["rows"]).tobytes()
        count = 0 if saved["settled"] else saved["count"]
        about = saved["reset"], packed, saved["settled"]
        own(name).baseline = SourceBaseline(*about, False, count, rows)
    features = schema.names if schema else ()
    for name, (first, _, time, _, values, moved) in (scoring["ticker"] or {}).items():
        own(name, time)
        old = _OldCondition(spoke=time)
        if values is not None:
            moved = np.where(moved > first, moved, inf)
            old.movement.held = np.concatenate([values, moved]).tobytes()
        states[name].condition, states[name].learned = Condition(), _learned(None, old, 0, features)
    return [Source(name, state) for name, state in states.items()]


def _held(state: Tree | None) -> Iterator[tuple[str, bytearray, Any, Any]]:
    start = 0
    for name, size, latest, due, _ in state["sources"] if state else ():
        assert state is not None
        yield name, bytearray(state["values"][start : start + size]), latest, due
        start += size
