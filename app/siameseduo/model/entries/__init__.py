"""What a model takes from its journal; a file for each kind."""

from collections.abc import Callable

from siameseduo.model.entries.report import REPORT, Report
from siameseduo.model.entries.ticks import TICKS
from siameseduo.model.entries.updates import UPDATES
from siameseduo.model.model import Entry

# By the `kind` header. Labels are apart: they stay in the bytes that they were sent as.
READERS: dict[str, Callable[[bytes], Entry]] = {
    REPORT: Report.read,
    UPDATES: UPDATES.read,
    TICKS: TICKS.read,
}
