"""A model's earlier learners: one for each day, and one from before each command."""

from collections.abc import Mapping

from msgspec import Struct

from siameseduo.kafka.state.archive import bundled, entry_record, version_records
from siameseduo.kafka.state.chunks import VERSIONS
from siameseduo.kafka.state.lease import Changes
from siameseduo.limits import COMMAND_VERSIONS, DAILY_VERSIONS, VERSION_BYTES
from siameseduo.model.change_log import LogEntry
from siameseduo.model.parts import LEDGER, TRAINER, WATCH, WEIGHTS
from siameseduo.storage.packing import pack
from siameseduo.storage.parts import Part
from siameseduo.times import DAY

DAILY = "daily"
Stored = Mapping[str, bytes | None]


class KeptVersion(Struct):
    number: int
    at: float
    cause: str
    by: str | None
    method: str
    classes: list[str]
    size: int

    @property
    def mark(self) -> str:
        """The id of its entry in the history. What was written after that came later."""
        return f"version {self.number} at {self.at}"


VERSION = Part(VERSIONS, KeptVersion)


def versions_in(stored: Stored) -> list[KeptVersion]:
    """The oldest first."""
    return sorted(VERSION.all_in(stored).values(), key=lambda version: version.number)


def keep_daily(model: str, stored: Stored, now: float) -> Changes:
    """Nothing, unless this is a new day and the learner has changed."""
    ledger = LEDGER.one_in(stored) if stored.get(WEIGHTS) else None
    if not (ledger and (trained_at := ledger.totals.trained_at)):
        return Changes()
    kept = versions_in(stored)
    last = max((each.at for each in kept if each.cause == DAILY), default=trained_at)
    is_kept = any(each.number == ledger.version for each in kept)
    return (
        Changes() if is_kept or now // DAY <= last // DAY else keep(model, stored, DAILY, None, now)
    )


def keep(model: str, stored: Stored, cause: str, by: str | None, now: float) -> Changes:
    """The stored learner, and the removal of those past the bound. Write it before all else."""
    if not stored.get(WEIGHTS):
        return Changes()
    weights = WEIGHTS.read(stored[WEIGHTS])
    data = bundled({part: held for part in (WEIGHTS, TRAINER, WATCH) if (held := stored.get(part))})
    about = weights.identity["method"], weights.with_examples, len(data)
    new, earlier = KeptVersion(weights.version, now, cause, by, *about), versions_in(stored)
    replaced = next((each.size for each in earlier if each.number == new.number), 0)
    changes = Changes({(model, VERSION + str(new.number)): pack(new)})
    changes.examples += version_records(model, new.number, data, replaced)
    entry = LogEntry(new.mark, now, by, "version", str(new.number), {"text": f"kept, {cause}"})
    changes.examples.append(entry_record(model, entry))
    room, left = VERSION_BYTES - new.size, {True: DAILY_VERSIONS, False: COMMAND_VERSIONS}
    left[cause == DAILY] -= 1
    for old in reversed([each for each in earlier if each.number != new.number]):
        left[old.cause == DAILY] -= 1
        if left[old.cause == DAILY] >= 0 and old.size <= room:
            room -= old.size
        else:
            changes.parts[model, VERSION + str(old.number)] = None
            changes.examples += version_records(model, old.number, b"", old.size)
    return changes
