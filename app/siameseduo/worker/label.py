"""The label agent's work: check each label, and pass it to its model's owner."""

from collections.abc import Iterable

from siameseduo.errors import InputError
from siameseduo.kafka import journal
from siameseduo.messages.labels import decode_label
from siameseduo.messages.records import Record
from siameseduo.worker.outbox import TOO_LARGE, Outbox


def forward_labels(records: Iterable[Record], outbox: Outbox) -> None:
    """Through the journal, so that it does not matter how anyone else's producer partitions."""
    for record in records:
        try:
            if not outbox.journal(decode_label(record).model, journal.LABEL, record.value, record):
                raise InputError(TOO_LARGE)
        except InputError as error:
            outbox.dead_letter(record, str(error), "label")
