"""The classifier as a check: it predicts each reading's class, and finds faults that last."""

import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import compress
from operator import attrgetter
from typing import Any, Protocol

import numpy as np
from msgspec import Struct, field

from siameseduo.checks.classifier.baselines import BASELINE, Baseline, BaselineOffer, SourceBaseline
from siameseduo.checks.classifier.periods import NO_ROW, NOVEL, AbnormalPeriod
from siameseduo.checks.classifier.reader import FeatureReader, RecentReadings, Rows
from siameseduo.checks.classifier.tolerance import Wander, past_limits
from siameseduo.checks.findings import Change, Finding, Slot
from siameseduo.checks.holding import Hold
from siameseduo.isolation import isolate
from siameseduo.learning.method import Floats, Mask, Scorer, Scores
from siameseduo.messages.records import Reading
from siameseduo.settings.model import ModelSettings
from siameseduo.signals.batch import Batch
from siameseduo.signals.clock import LATE, Timing
from siameseduo.signals.coded import Coded
from siameseduo.signals.schema import Schema
from siameseduo.signals.table import SourceSignals
from siameseduo.signals.trends import BatchTrends, RecentPoints
from siameseduo.storage.parts import StoredPart

log = logging.getLogger(__name__)

_STRAY = "\0"  # the source that a method is told for a late reading, so that it carries no belief
_CALM = frozenset([None, NO_ROW])  # verdicts


class ClassifierState(Struct, array_like=True, gc=False):
    """What the classifier keeps of one source. What a model does not use stays None."""

    trend: RecentPoints = field(default_factory=RecentPoints)  # of its features
    recent: RecentReadings | None = None
    baseline: SourceBaseline | None = None
    period: AbnormalPeriod | None = None

    def size(self) -> int:
        size = self.trend.size()
        size += len(self.recent.joined.held) + len(self.recent.window.values) if self.recent else 0
        return size + (len(self.baseline.packed) + len(self.baseline.rows) if self.baseline else 0)


class ClassifiedSource(Protocol):
    """What the classifier needs of a source."""

    name: str
    baselines: object  # the stored part that it last took in

    @property
    def classifier(self) -> ClassifierState: ...


@dataclass
class Classified:
    """What the classifier made of some readings. A row may be a window of several."""

    rows: Rows  # as the method saw them, with the readings that could not be scored
    places: Sequence[int]  # each row's reading, among those given
    classes: Sequence[str]
    scores: Scores  # in which only the rows that may be asked about are marked
    labels: Sequence[str | None]
    novel: Sequence[bool]
    verdicts: Sequence[str | None] = ()  # by row, if the source's events depend on them
    trends: BatchTrends | None = None


class Classifier:
    """Predicts with the model's latest weights, and raises `fault` and `novel` findings.

    It reads one fixed row of features, which may be a window, a join or the change from a baseline.
    Every reading gets a prediction, even a late or muted one, so that is a step of its own:
    `predict` gives the verdicts that `run` then finds in its batch. In a monitor that has no
    normal class and whose settings ask for none, it is idle and makes no rows.
    """

    slots: Sequence[Slot] = ("class",)

    def __init__(
        self,
        settings: ModelSettings,
        stored: StoredPart,
        find: Callable[[str], ClassifiedSource],
        offline: bool,
    ) -> None:
        """Offline, a method that raises is the caller's to catch."""
        self.settings, self.reader = settings, FeatureReader(settings)
        self.offers: list[BaselineOffer] = []
        self.abnormal: dict[tuple[str, float], float] = {}  # since when, by a row's source and time
        self._stored, self._find, self._offline = stored, find, offline
        self._scorer: Scorer | None = None
        self._classes: Sequence[str] = ()
        self._knows_normal, self.is_idle = False, True
        self._wander: Wander | None = None

    def adopt(
        self, scorer: Scorer, classes: Sequence[str], taught: Sequence[str], wander: Wander | None
    ) -> None:
        self._scorer, self._classes, self._wander = scorer, classes, wander
        self._knows_normal = self.settings.knows_normal(taught)
        self.is_idle = not self.settings.classifies_readings(classes, taught)
        self.reader.has_classes = bool(classes)

    def predict(
        self,
        parsed: Rows,
        sources: Coded[ClassifiedSource],
        timings: Sequence[Timing],
        muted: Mask,
    ) -> Classified:
        """`timings` are empty if the order of these readings does not matter."""
        settings, schema = self.settings, self.reader.schema
        assert schema is not None
        self.abnormal = {}
        places, raw = self._rows(parsed, sources, timings)
        taken = np.frombuffer(bytes(timings or len(sources)), np.uint8) < LATE
        if len(places) < len(sources):
            rows = np.array(places, np.int64)
            sources, muted, taken = sources.take(rows), muted[rows], taken[rows]
        matrix, settled, past = self._relative(raw, sources, taken & ~muted, schema)
        scores, failures = self._score(matrix, raw.readings, taken)
        if failures:
            usable = ~np.isin(np.arange(len(matrix)), list(failures))
            refused = [*raw.refused, *((raw.readings[row], why) for row, why in failures.items())]
            raw = Rows(list(compress(raw.readings, usable)), raw.matrix[usable], refused)
            places, sources = list(compress(places, usable)), sources.take(np.flatnonzero(usable))
            matrix, settled, past = matrix[usable], settled[usable], past[usable]
            taken, muted = taken[usable], muted[usable]
        # With no value at all, a row is neither normal nor a fault.
        blank = np.asarray(np.isnan(raw.matrix).all(axis=1))
        classes = self._classes[: scores.probabilities.shape[1]]
        labels = _labels(classes, scores.probabilities, blank)
        novel = ((scores.novel | past) & settled & ~blank).tolist()
        asked = settled & ~muted & ~blank  # nothing is, while a baseline is being set
        masks = scores.novel & asked, scores.requested & asked, scores.sampled & asked
        return Classified(
            Rows(raw.readings, matrix, raw.refused),
            places,
            classes,
            Scores(scores.probabilities, *masks, scores.departures),
            labels,
            novel,
            self._verdicts(labels, novel, settled, blank) if timings else (),
            _trends(raw, sources, taken, settings.trend),
        )

    def run(self, batch: Batch) -> Iterator[Change]:
        settings, table = self.settings, batch.table
        verdicts = batch.verdicts or [None] * len(batch.slots)
        # Only the rows of sources that are, or may become, abnormal.
        unusual = batch.slots[np.array([each not in _CALM for each in verdicts], bool)]
        names = {slot: table.sources[slot].source for slot in np.unique(batch.slots).tolist()}
        states = {slot: self._find(name).classifier for slot, name in names.items()}
        stirred = [*(slot for slot, own in states.items() if own.period), *unusual.tolist()]
        for row in np.flatnonzero(np.isin(batch.slots, stirred)).tolist() if stirred else ():
            slot, time, verdict = batch.slots.item(row), batch.times.item(row), verdicts[row]
            if verdict == NO_ROW or not (verdict is not None or states[slot].period):
                continue
            period = states[slot].period = states[slot].period or AbnormalPeriod()
            before = period.name
            period.take(time, verdict, settings.hold, settings.clear)
            if not period.hold.is_running:
                states[slot].period = None
                yield from [Change(row, "class", None)] if before is not None else ()
                continue
            self.abnormal[names[slot], time] = period.hold.since
            if period.name != before:
                yield Change(row, "class", finding_of(period))

    def release(self, source: SourceSignals) -> None:
        self._find(source.source).classifier.period = None

    def accept(self, source: SourceSignals, finding: Finding) -> None:
        """The classifier learns from labels alone."""

    def resume(self, source: ClassifiedSource, finding: Finding) -> None:
        """Go on with an event that was opened by a worker whose state is not at hand."""
        name, since = finding.label or NOVEL, finding.since
        hold = Hold(since, since, self.settings.clear, is_bad=True, is_running=True, is_held=True)
        source.classifier.period = AbnormalPeriod(hold, name, name)

    def _rows(
        self, parsed: Rows, sources: Coded[ClassifiedSource], timings: Sequence[Timing]
    ) -> tuple[Any, Rows]:
        """Join the readings and make windows of them, if the model does."""
        if not self.settings.is_stateful:
            return range(len(sources)), parsed
        for source in sources.distinct:
            source.classifier.recent = source.classifier.recent or RecentReadings()
        recent = list(sources.map(attrgetter("classifier.recent")))
        made, matrix = self.reader.assemble(parsed, recent, timings)
        return list(made), Rows([parsed.readings[index] for index in made], matrix, parsed.refused)

    def _relative(
        self, raw: Rows, sources: Coded[ClassifiedSource], taken: Mask, schema: Schema
    ) -> tuple[Floats, Mask, Mask]:
        """The rows as the method sees them, which are settled, and which are past a limit."""
        settings, past = self.settings, np.zeros(len(sources), bool)
        if not (settings.baseline and sources):
            return raw.matrix, ~past, past
        packed, settled = [], []
        for index, source in enumerate(sources):
            own = self._baseline_of(source, schema)
            settled.append(own.settled)
            row = raw.matrix[index]
            if not own.complete and taken[index] and own.learn(row, settings.baseline):
                about = source.name, raw.readings[index].time, own.reset
                self.offers.append(BaselineOffer(*about, own.baseline().message(schema)))
            packed.append(own.packed or Baseline.of(row[None]).packed())
        baselines = Baseline.unpacked(packed)
        if settings.tolerance and self._wander:
            past = past_limits(self._wander, baselines, raw.matrix, settings.tolerance)
        relative = baselines.relative(raw.matrix, settings.baseline_as == "share")
        return relative, np.array(settled), past

    def _baseline_of(self, source: ClassifiedSource, schema: Schema) -> SourceBaseline:
        """Up to date with what the learning half has stored."""
        stored, own = self._stored(BASELINE + source.name), source.classifier.baseline
        if own is None or stored is not source.baselines:
            own = SourceBaseline() if own is None or stored is None else own
            own = own.follow(BASELINE.read(stored), schema) if stored else own
            source.baselines, source.classifier.baseline = stored, own
        return own

    def _score(
        self, matrix: Floats, readings: Sequence[Reading], taken: Mask
    ) -> tuple[Scores, dict[int, str]]:
        """The scores of the rows that the method can score, and the cause for each other row."""
        scorer, names = self._scorer, [reading.source for reading in readings]
        assert scorer is not None
        for row in np.flatnonzero(~taken).tolist():
            names[row] = _STRAY
        if self._offline and names:
            return scorer.score(matrix, names), {}

        def score(rows: Sequence[int]) -> Scores:
            return scorer.score(matrix[rows[0] : rows[-1] + 1], names[rows[0] : rows[-1] + 1])

        parts, failures = isolate(score, range(len(names)))
        if failures:
            log.error("%d readings could not be scored: %r", len(failures), failures[0][1])
        return _joined(parts), {row: f"scoring failed: {error!r}" for row, error in failures}

    def _verdicts(
        self, labels: Sequence[str | None], novel: Sequence[bool], settled: Mask, blank: Mask
    ) -> list[str | None]:
        verdicts: list[str | None] = [None] * len(labels)
        if self._knows_normal:
            verdicts = verdicts_of(self.settings, labels, novel)
        for row in np.flatnonzero(~settled | blank).tolist():
            verdicts[row] = NO_ROW if blank[row] else None
        return verdicts


def verdicts_of(
    settings: ModelSettings, labels: Sequence[str | None], novel: Sequence[bool]
) -> list[str | None]:
    """For each prediction: its fault class, NOVEL, or None for normal."""
    faults = {label: label for label in set(labels) if label and settings.is_fault(label)}
    strange = NOVEL if settings.raises_novelty else None
    return [
        faults.get(label or "", strange if is_novel else None)
        for label, is_novel in zip(labels, novel, strict=True)
    ]


def finding_of(period: AbnormalPeriod) -> Finding:
    """Of a period that has a name."""
    return Finding(
        "fault" if period.name else "novel", period.hold.since, label=period.name or None
    )


def _labels(classes: Sequence[str], probabilities: Floats, blank: Mask) -> list[str | None]:
    if not classes:
        return [None] * len(blank)
    names = [*classes, None]
    return [names[at] for at in np.where(blank, -1, probabilities.argmax(axis=1)).tolist()]


def _trends(
    raw: Rows, sources: Coded[ClassifiedSource], taken: Mask, seconds: float
) -> BatchTrends | None:
    if not seconds:
        return None
    times = np.fromiter([reading.time for reading in raw.readings], float, len(sources))
    starts = np.arange(len(times) + 1) * raw.matrix.shape[1]
    owners = sources.map(attrgetter("classifier.trend"))
    return BatchTrends(owners, taken, times, raw.matrix.ravel(), starts, seconds)


def _joined(parts: Sequence[Scores]) -> Scores:
    if len(parts) == 1:
        return parts[0]
    width = max((part.probabilities.shape[1] for part in parts), default=0)
    chances = [np.pad(p := part.probabilities, ((0, 0), (0, width - p.shape[1]))) for part in parts]
    masks = (
        np.concatenate([np.zeros(0, bool), *(getattr(part, name) for part in parts)])
        for name in ("novel", "requested", "sampled")
    )
    return Scores(np.concatenate([np.empty((0, width), np.float32), *chances]), *masks)
