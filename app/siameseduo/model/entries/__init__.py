"""What a model takes from its journal; a file for each kind."""

from collections.abc import Callable
from functools import partial

from siameseduo.model.entries.report import REPORT, Report
from siameseduo.model.entries.updates import UPDATES
from siameseduo.model.model import Entry
from siameseduo.storage.migrations.upgrading import earlier_entry
from siameseduo.storage.packing import FORMAT, unpack_with_format


def _read_updates(kind: str, data: bytes) -> Entry:
    tree, format = unpack_with_format(data, "the entry")
    entry: Entry = UPDATES.read(tree) if format == FORMAT else earlier_entry(kind, tree)
    return entry


# By the `kind` header. Labels are apart: they stay in the bytes that they were sent as.
READERS: dict[str, Callable[[bytes], Entry]] = {
    REPORT: Report.read,
    UPDATES: partial(_read_updates, UPDATES),
    "ticks": partial(_read_updates, "ticks"),
}
