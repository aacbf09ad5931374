"""The check for absence."""

import re
import zlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from math import inf
from typing import Any

import numpy as np
from numpy.typing import NDArray

from siameseduo.checks.findings import Change, Finding, Slot
from siameseduo.checks.presence import lapses, records, silence
from siameseduo.checks.presence.records import ACCEPTED, FROZEN, MISSING, NOTICE, USUAL, WARNING
from siameseduo.messages.outputs import Severity
from siameseduo.settings.model import ModelSettings
from siameseduo.signals import kinds
from siameseduo.signals.batch import Batch, Indices, Numbers
from siameseduo.signals.summaries import split_name
from siameseduo.signals.table import SignalTable, SourceSignals

_LAPSE_SLOTS: dict[int, Slot] = {MISSING: "missing", FROZEN: "frozen"}
_LEVELS = {"notice": NOTICE, "warning": WARNING, "critical": WARNING}
# A container's or a pod's series, a virtual interface, or a name with a generated id in it.
_SHORT_LIVED = re.compile(
    r"\b(pod|container)(_name|_id)?=|(?<![a-z])(veth|(cali|lxc|vnet)[a-f]*\d)"
    r"|(?<![0-9a-z])(?=[a-f]*\d)(?=\d*[a-f])[0-9a-f]{8,}(?![0-9a-z])"
)
_OFF = re.compile(r"0|off|stop(ped)?|idle|stand.?by|shut.?down|paused|halted|false", re.IGNORECASE)
_ARRIVALS = 3  # at different times, of series of one metric: then they come and go


class Presence:
    """Finds a source that stops, a signal that stops, and a signal that stands still.

    Each is judged by its own habits, with no setting. A source is `silent` once its gap is a few
    times those that it usually leaves, unless it rests at this time each day or week (silence.py).
    A signal is `missing` or `frozen` by the same rule, timed only while its source sends and its
    machine runs (lapses.py). What could be a first night or weekend is a notice until it cannot.

    >>> from siameseduo.signals.batch import Batcher
    >>> batcher = Batcher(table := SignalTable())
    >>> presence = Presence(ModelSettings(detect=True), table)
    >>> table.add_signals(pump := table.add("pump-1"), ["flow", "temp"])
    >>> rows = np.random.default_rng(0).normal(50, 1, (12_000, 2))
    >>> rows[11_900:, 1] = 50.5
    >>> batch = batcher.of_rows([pump.slot] * 12_000, np.arange(12_000) * 60, rows)
    >>> [(row, slot, finding.features) for row, slot, finding in presence.run(batch)]
    [(11931, 'frozen', ('temp',))]
    >>> presence.silence(pump, 120)
    (None, 300.0)
    >>> presence.silence(pump, 300)[0].severity
    'warning'
    """

    slots: Sequence[Slot] = "silent", "missing", "frozen"

    def __init__(self, settings: ModelSettings, table: SignalTable) -> None:
        self._settings, self._table = settings, table
        self._records = table.records("presence", records.FORMAT, records.SOURCE, records.SIGNAL)

    def run(self, batch: Batch) -> list[Change]:
        """A silence is reported by the reading that ends it. Ask `silence` about one that lasts."""
        table, settings = self._table, self._settings
        state = self._records.sources, self._records.signals[0], table.first, table.roles
        waits = float(settings.silent_after or inf), float(settings.frozen_after or 0)
        rules = self._timed(batch), *waits, settings.detect is not False
        rows = batch.slots, batch.times, batch.starts, batch.raw, batch.kinds
        changes: list[Change] = []
        row, rest = 0, -1
        while row < len(batch.slots):
            arguments: tuple[Any, ...] = *state, *rules, *rows, row, rest
            row, reason = lapses.follow_rows(*arguments)
            if reason == lapses.AT_REST:
                rest, finding = self._end_rest(batch.source(row), float(batch.times[row]))
                changes += [Change(row, "silent", finding)] if finding else []
            elif reason == lapses.AT_CHANGE:
                changes += self._changes(batch.source(row), row)
                row, rest = row + 1, -1
        return changes

    def silence(self, source: SourceSignals, quiet_for: float) -> tuple[Finding | None, float]:
        """The finding for a source that has been quiet for so long, and when that could change.

        The finding's `score` is the quiet time at which it reached its severity.
        """
        own = self._records.sources[source.slot]
        if quiet_for < (patience := self.patience(source)):
            return None, patience
        notice, warning = (patience,) * 2 if self._settings.silent_after else silence.waits(own)
        if quiet_for < notice:
            return None, notice
        if quiet_for < warning:
            return Finding("silent", float(own["time"]), "notice", score=notice), warning
        return Finding("silent", float(own["time"]), "warning", score=warning), inf

    def patience(self, source: SourceSignals) -> float:
        """The least quiet time after which `silence` could give a finding."""
        return float(self.patiences(np.array([source.slot]))[0])

    def patiences(self, slots: Indices) -> Numbers:
        """`patience`, for many sources at once."""
        if self._settings.silent_after or self._settings.detect is False:
            return np.full(len(slots), self._settings.silent_after or inf)
        learned: Numbers = self._records.sources["patience"][slots]
        return np.maximum(learned, records.LEAST_WAIT)

    def excuse_gap(self, source: SourceSignals) -> None:
        """The time until its next reading says nothing of the source, as after a mute."""
        self._records.sources[source.slot]["is_muted"] = True

    def release(self, source: SourceSignals) -> None:
        own, timed = self._records.sources[source.slot], self._signals(source)["lapses"]
        own["is_muted"], own["raised"], own["told"], own["told_level"] = True, 0, 0, USUAL
        is_open = (timed["level"] == NOTICE) | (timed["level"] == WARNING)
        timed["level"][is_open], timed["doubt"][is_open] = USUAL, lapses.AFTER_MUTE
        timed["length"], timed["readings"] = 0, 0

    def accept(self, source: SourceSignals, finding: Finding) -> None:
        """A missing signal may stay away, and a frozen one stand still, until it does otherwise."""
        for kind, timed, places in self._lapses_of(source, finding):
            places = [place for place in places if timed["level"][place] != USUAL]
            timed["level"][places], timed["doubt"][places] = ACCEPTED, lapses.AFTER_ACCEPTANCE
            own = self._records.sources[source.slot]
            own["raised"][kind], own["told"][kind], own["told_level"][kind] = 0, 0, USUAL

    def resume(self, source: SourceSignals, finding: Finding) -> None:
        """Hold a finding that this state does not know of, until its signals come or move."""
        level = _LEVELS[finding.severity]
        for kind, timed, places in self._lapses_of(source, finding):
            own = self._records.sources[source.slot]
            if own["told_level"][kind] == USUAL:
                timed["level"][places], timed["since"][places] = level, finding.since
                own["raised"][kind], own["told_level"][kind] = len(finding.features), level
                own["told"][kind] = _checksum(finding.features)

    def _lapses_of(
        self, source: SourceSignals, finding: Finding
    ) -> Iterator[tuple[int, Any, list[int]]]:
        """If the finding is of lapses: their kind, the source's lapses, and those it names."""
        for kind, slot in _LAPSE_SLOTS.items():
            if finding.type == slot:
                known = source.layout.places
                names = (n if n in known else split_name(n)[0] for n in finding.features)
                places = [known[name] for name in names if name in known]
                yield kind, self._signals(source)["lapses"][:, kind], places

    def _signals(self, source: SourceSignals) -> Any:
        return self._records.signals[0][self._table.span(source)]

    def _timed(self, batch: Batch) -> NDArray[np.bool_]:
        """By position, whether `frozen_after` is for the signal. Only the batch's are set."""
        settings, table = self._settings, self._table
        is_timed = np.zeros(len(table.roles) if settings.frozen_after else 0, bool)
        for slot in np.unique(batch.slots).tolist() if settings.frozen_after else ():
            source = table.sources[slot]
            key, known = ("frozen", *settings.frozen_features), source.layout.mappings
            if key not in known:
                known[key] = _named(source.names, settings.frozen_features)
            is_timed[table.span(source)] = known[key]
        return is_timed

    def _end_rest(self, source: SourceSignals, time: float) -> tuple[int, Finding | None]:
        """Learn a long gap. Give the level that it reached, and its finding if it has one."""
        own = self._records.sources[source.slot]
        finding, _ = self.silence(source, time - own["time"])
        level = _LEVELS[finding.severity] if finding else USUAL
        silence.learn_rest(own, time, level)
        return level, finding

    def _changes(self, source: SourceSignals, row: int) -> Iterator[Change]:
        """Each finding names its source's warnings, or its notices if there is no warning."""
        own, signals = self._records.sources[source.slot], self._signals(source)
        _read_words(source, self._table.roles[self._table.span(source)], signals)
        _excuse_routine(source.names, signals)
        for kind, slot in _LAPSE_SLOTS.items():
            timed = signals["lapses"][:, kind]
            raised = np.where(timed["level"] == ACCEPTED, USUAL, timed["level"])
            level, before = int(raised.max(initial=USUAL)), int(own["told_level"][kind])
            places = np.flatnonzero(raised == level).tolist() if level else []
            names = tuple(sorted(source.names[place] for place in places))
            checksum = _checksum(names)
            if level < before:
                yield Change(row, slot, None)
            if level and (level, checksum) != (before, own["told"][kind]):
                since = float(timed["since"][places].min())
                severity: Severity = "warning" if level == WARNING else "notice"
                yield Change(row, slot, Finding(slot, since, severity, features=names))
            own["raised"][kind] = np.count_nonzero(raised)
            own["told"][kind], own["told_level"][kind] = checksum, level


def _checksum(names: Sequence[str]) -> int:
    return zlib.crc32("\0".join(sorted(names)).encode(errors="replace"))


def _named(names: Sequence[str], features: Sequence[str]) -> NDArray[np.bool_]:
    """Which signals the features name: all, if there are none. A metric covers its series."""
    named = {*features, *(split_name(feature)[0] for feature in features)}
    return np.array([not named or bool(named & {n, n.partition("{")[0]}) for n in names], bool)


def _read_words(source: SourceSignals, roles: Any, signals: Any) -> None:
    """Note which of the words that each state has sent so far say that its machine stands."""
    for place in np.flatnonzero(roles & kinds.IS_STATE).tolist():
        signal = signals[place]
        signal["words"] = count = min(int(signal["high"] + signal["is_begun"]), kinds.MOST_WORDS)
        words = enumerate(source.words.get(source.names[place], [])[:count])
        signal["off_words"] = sum(1 << number for number, word in words if _OFF.fullmatch(word))


def _excuse_routine(names: Sequence[str], signals: Any) -> None:
    """Make a notice of each missing signal that is of a kind which comes and goes."""
    levels = signals["lapses"]["level"][:, MISSING]
    if not (places := np.flatnonzero((levels == NOTICE) | (levels == WARNING)).tolist()):
        return
    firsts, is_begun = signals["lapses"]["first"][:, MISSING], signals["is_begun"]
    is_late = is_begun & (firsts > firsts[is_begun].min() + records.LEAST_WAIT)
    arrivals = defaultdict(set)
    for place in np.flatnonzero(is_late).tolist():
        arrivals[_metric(names[place])].add(firsts[place] // records.LEAST_WAIT)
    for place in places:
        is_one_of_many = is_late[place] and len(arrivals[_metric(names[place])]) >= _ARRIVALS
        if is_one_of_many or _SHORT_LIVED.search(names[place]):
            signals["is_routine"][place], levels[place] = True, NOTICE


def _metric(name: str) -> str:
    """A series' name without its labels and numbers."""
    return re.sub(r"\d+", "", name.partition("{")[0])
