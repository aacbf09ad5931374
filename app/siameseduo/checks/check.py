"""The interface that every check has."""

from collections.abc import Iterable, Sequence
from typing import Protocol

from siameseduo.checks.findings import Change, Finding, Slot
from siameseduo.signals.batch import Batch
from siameseduo.signals.table import SourceSignals


class Check(Protocol):
    """Takes batches of signals, and reports where a source's trouble begins, changes and ends.

    A check is made from a model's settings and its `SignalTable`, in which it declares and keeps
    all its state. It knows nothing of Kafka, of events or of other checks, and how readings are
    split into batches never changes what it finds.
    """

    slots: Sequence[Slot]  # that its findings go in

    def run(self, batch: Batch) -> Iterable[Change]:
        """Judge and learn the batch. One source's changes in one slot are in row order."""

    def release(self, source: SourceSignals) -> None:
        """Drop the source's findings with no word, as at a mute. What lasts is found anew."""

    def accept(self, source: SourceSignals, finding: Finding) -> None:
        """Take what the finding's signals now do as usual, and keep all else that was learned.

        The finding may be another check's. If it is this one's, it ends with no word.
        """
