"""Decides, reading by reading, which events a source should have open."""

from collections.abc import Sequence
from math import inf

from msgspec import Struct, field
from msgspec.structs import replace

from siameseduo.checks.classifier.periods import NOVEL, AbnormalPeriod
from siameseduo.events.mutes import Mutes
from siameseduo.events.updates import (
    ANOMALY,
    CONDITION,
    FROZEN,
    SILENT,
    Finding,
    Position,
    SourceRecord,
    SourceUpdate,
)
from siameseduo.learning.method import Floats
from siameseduo.monitor.frozen import Movement
from siameseduo.settings.monitoring import MonitoringSettings
from siameseduo.signals.clock import LEAP, SET_BACK, Timing
from siameseduo.signals.summaries import split_name

NO_ROW = "\0"  # in place of a condition, for a reading that only went into a window or a join


def conditions_of(
    settings: MonitoringSettings, labels: Sequence[str | None], novel: Sequence[bool]
) -> list[str | None]:
    """For each prediction: its fault class, NOVEL, or None for normal."""
    faults = {label: label for label in set(labels) if label and settings.is_fault(label)}
    strange = NOVEL if settings.raises_novelty else None
    return [
        faults.get(label or "", strange if is_novel else None)
        for label, is_novel in zip(labels, novel, strict=True)
    ]


class Condition(Struct, array_like=True):
    """One source's. Times are its own."""

    spoke: float = -inf  # its latest reading
    judged: float = -inf  # its latest row
    set_backs: int = 0
    overhauls: int = 0
    period: AbnormalPeriod | None = None
    movement: Movement = field(default_factory=Movement)
    leap: tuple[float, str | None] | None = None  # a reading that waits to be borne out
    open: dict[str, Finding] = {}  # by slot, as the learning half has them or soon will
    sent: Position = (0, -inf, 0)
    announced: bool = False
    anomaly: Finding | str = "forgotten"  # what the detector holds open, or why it holds none
    shown: float = -inf  # when its trend last went with an update


class ConditionRules:
    """One model's. Each call adds to `updates` whatever the learning half must be told.

    >>> rules, pump = ConditionRules(MonitoringSettings(normal=["ok"], hold=2)), Condition()
    >>> for second, said in enumerate([None, "hot", "hot", "hot"]):
    ...     rules.follow("pump-1", pump, second, Timing.ON_TIME, said)
    >>> rules.updates[-1].time, rules.updates[-1].changes  # doctest: +NORMALIZE_WHITESPACE
    (3, {'condition': Finding(type='fault', label='hot', since=1, features=(), signals=(),
                              score=0.0, signature=b'')})
    """

    def __init__(self, settings: MonitoringSettings) -> None:
        self.settings = settings
        self.updates: list[SourceUpdate] = []
        self.mutes = Mutes()

    def follow(
        self,
        name: str,
        source: Condition,
        time: float,
        timing: Timing,
        said: str | None,
        anomaly: Finding | str | None = None,
    ) -> None:
        """`said` is a fault class, NOVEL, None for normal, or NO_ROW. `anomaly` is any change."""
        leap, source.leap = source.leap, None
        if timing is SET_BACK:
            self._set_back(source, time)
        elif leap:
            self._take(name, source, *leap)
        source.anomaly = anomaly or source.anomaly
        if timing is LEAP and SILENT not in source.open:
            source.leap = time, said
        else:
            self._take(name, source, time, said)

    def follow_muted(self, name: str, source: Condition, time: float, timing: Timing) -> None:
        if timing is SET_BACK:
            self._set_back(source, time)
        if timing is not LEAP:
            source.spoke = time
        self.mute(name, source, source.spoke)

    def mute(self, name: str, source: Condition, time: float) -> None:
        """Its events close. If the trouble outlasts the mute, new ones open."""
        source.period, source.leap, source.anomaly = None, None, "muted"
        if source.open or not source.announced:
            self._change(name, source, dict.fromkeys(source.open), time, "muted")

    def show(self, name: str, source: Condition) -> None:
        """An update that changes nothing, to carry evidence."""
        self._change(name, source, {})

    def quiet_since(self, name: str, source: Condition, time: float) -> float:
        """Silence counts from the end of a mute."""
        return max(source.spoke, self.mutes.last_end(name, source.spoke, time))

    def look_for_frozen(
        self, name: str, source: Condition, row: Floats, names: Sequence[str]
    ) -> None:
        """Follows `follow`, for a reading that made a row."""
        if not source.leap:
            wait = self.settings.frozen_after or inf
            self.freeze(name, source, source.movement.frozen(source.spoke, row, names, wait))

    def freeze(self, name: str, source: Condition, frozen: list[str] | None) -> None:
        """`frozen` is None until that can be told."""
        if frozen and (watched := set(self.settings.frozen_features)):
            frozen = [each for each in frozen if watched & {each, split_name(each)[0]}]
        if frozen and FROZEN not in source.open:
            since = source.spoke - (self.settings.frozen_after or 0)
            self._change(name, source, {FROZEN: Finding(FROZEN, FROZEN, since, tuple(frozen))})
        elif frozen == [] and FROZEN in source.open:
            self._change(name, source, {FROZEN: None})

    def silence(self, name: str, source: Condition, since: float) -> None:
        """Nothing more is known of a silent source, so its other events close."""
        if SILENT not in source.open:
            changes = dict.fromkeys(source.open) | {SILENT: Finding(SILENT, SILENT, since)}
            source.period, wait = None, self.settings.silent_after or 0
            self._change(name, source, changes, since + wait, SILENT)

    def forget(self, name: str, source: Condition, after: float, reason: str) -> None:
        self._change(name, source, {}, source.spoke + after, reason, forgotten=True)

    def adopt(self, source: Condition, record: SourceRecord) -> None:
        """The learning half's record holds, unless an update is still on its way there."""
        if record.overhauls > source.overhauls:
            source.overhauls, source.period, source.anomaly = record.overhauls, None, "overhaul"
            source.announced = source.announced and not record.retired
        elif record.reached < source.sent:
            return
        if source.spoke == -inf:  # its state is lost, or was kept by format 1
            source.set_backs, source.spoke = record.reached[:2]
            source.period, source.movement.constant = record.period, record.constant
            source.judged = record.time if record.period else -inf
        found, source.sent = record.findings(), record.reached
        if (fault := found.get(CONDITION)) and CONDITION not in source.open:
            name = NOVEL if fault.type == "novel" else fault.label or ""
            if not (source.period and source.period.name is not None):
                source.period = AbnormalPeriod(fault.since, name, self.settings.clear, name)
        source.open = found

    def judge(
        self, name: str, source: Condition, said: str | None, before: float | None = None
    ) -> None:
        """Of the row at `source.spoke`. The last row's condition stood until `before`, if given."""
        time, period, clear = source.spoke, source.period, self.settings.clear
        if period:
            # A step counts only if both its ends agree: a gap after one odd row is no evidence.
            until = time if (period.condition is None) == (said is None) else before or -inf
            period.last(max(0.0, until - source.judged) if source.judged > -inf else 0.0, clear)
            if not period.evidence and None in (period.condition, said):
                period = None
                if said is not None and CONDITION in source.open:
                    self._change(name, source, {CONDITION: None})
        if period or said is not None:
            period = period or AbnormalPeriod(time, said)
            period.condition = said
            period.rename(time, self.settings.hold, clear)
        source.period, source.judged = period, time

        found = source.open.get(CONDITION)
        if period is None and found:
            self._change(name, source, {CONDITION: None})
        elif period and period.name is not None and said is not None:
            type = "novel" if period.name == NOVEL else "fault"
            label = period.name or type
            if not found or found.label != label:
                self._change(name, source, {CONDITION: Finding(type, label, period.since)})

    def _take(self, name: str, source: Condition, time: float, said: str | None) -> None:
        wait = self.settings.silent_after or inf
        since = self.quiet_since(name, source, time) if time - source.spoke >= wait else time
        if source.announced and time - since >= wait:
            self.silence(name, source, since)
        source.spoke = time
        if SILENT in source.open and (source.set_backs, time) > source.sent[:2]:
            self._change(name, source, {SILENT: None})
        if FROZEN in source.open and not self.settings.frozen_after:
            self._change(name, source, {FROZEN: None}, reason="turned off")
        if isinstance(anomaly := source.anomaly, str):
            if ANOMALY in source.open:
                self._change(name, source, {ANOMALY: None}, reason=anomaly)
        elif anomaly != source.open.get(ANOMALY):
            source.anomaly = replace(anomaly, since=min(anomaly.since, time))
            self._change(name, source, {ANOMALY: source.anomaly})
        if said != NO_ROW:
            self.judge(name, source, said)
        if not source.announced:
            self._change(name, source, {})

    def _set_back(self, source: Condition, time: float) -> None:
        """If only a leap is undone, the source goes on from where it was."""
        if time <= source.spoke:
            source.movement.set_back(source.spoke - time)
            source.set_backs, source.spoke, source.judged = source.set_backs + 1, time, -inf

    def _change(
        self,
        name: str,
        source: Condition,
        changes: dict[str, Finding | None],
        time: float | None = None,
        reason: str = "recovered",
        forgotten: bool = False,
    ) -> None:
        at = source.set_backs, source.spoke
        if at < source.sent[:2]:
            return  # this reading was judged before, by this worker or another
        source.sent = (*at, source.sent[2] + 1 if at == source.sent[:2] else 0)
        source.open = {slot: found for slot, found in (source.open | changes).items() if found}
        source.announced = True
        about = name, source.spoke if time is None else time, source.sent, source.overhauls
        self.updates.append(SourceUpdate(*about, changes, reason, forgotten))
