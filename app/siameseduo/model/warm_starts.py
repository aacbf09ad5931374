"""What was learned of sources elsewhere, kept until their workers have taken it up."""

from siameseduo.events.updates import SourceUpdate
from siameseduo.monitor.pages import HISTORY, WarmStart
from siameseduo.storage.parts import KeyedParts

_STORED_WITHIN = 7200.0  # seconds; a worker has stored whatever it learned so long ago


class WarmStarts(KeyedParts[WarmStart]):
    """Every worker holds these, so each goes once its source's own checkpoint has it."""

    def __init__(self) -> None:
        super().__init__(HISTORY)
        self._read_since: dict[str, float] = {}

    def put(self, name: str, item: WarmStart) -> None:
        super().put(name, item)
        self._read_since.pop(name, None)

    def follow(self, update: SourceUpdate, now: float) -> None:
        """A daily summary shows that a worker is reading the source."""
        if (name := update.source) in self.items:
            is_taken = (
                update.summary and now - self._read_since.setdefault(name, now) > _STORED_WITHIN
            )
            if is_taken or update.forgotten:
                self.remove(name)
                self._read_since.pop(name, None)
