"""What a worker keeps for each source between readings."""

from collections import OrderedDict
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from siameseduo.learning.method import State
from siameseduo.messages.limits import HELD_BYTES, SOURCES
from siameseduo.messages.readings import Reading


@dataclass(slots=True)
class Recent:
    values: bytearray = field(default_factory=bytearray)  # float64s, which can grow in place
    latest: float = -np.inf  # the time of the newest reading
    due: float = 0.0  # when the next row is: a time, or a count of readings to go
    late: int = 0  # late readings in a row
    partition: tuple[str, int] | None = None


class Held:
    """Past the limits, the source that has been silent longest is let go."""

    def __init__(self) -> None:
        self._sources: OrderedDict[str, Recent] = OrderedDict()
        self.size = 0  # in bytes; whoever changes a source's values keeps it true
        self.evicted = 0

    def __len__(self) -> int:
        return len(self._sources)

    def of(self, reading: Reading) -> Recent:
        sources = self._sources
        if (recent := sources.get(reading.source)) is None:
            recent = sources[reading.source] = Recent()
        else:
            sources.move_to_end(reading.source)
        if record := reading.record:
            recent.partition = record.topic, record.partition
        while (self.size > HELD_BYTES or len(sources) > SOURCES) and len(sources) > 1:
            self.size -= len(sources.popitem(last=False)[1].values)
            self.evicted += 1
        return recent

    def keep(self, wanted: Callable[[Recent], bool]) -> None:
        self._hold({name: recent for name, recent in self._sources.items() if wanted(recent)})

    def state(self) -> State:
        held = self._sources.values()
        return {
            "sources": [
                (n, len(r.values), r.latest, r.due, r.late) for n, r in self._sources.items()
            ],
            "values": np.frombuffer(b"".join(recent.values for recent in held), np.uint8),
        }

    def restore(self, state: State) -> None:
        sources, start = {}, 0
        for name, size, *rest in state["sources"]:
            sources[name] = Recent(bytearray(state["values"][start : start + size]), *rest)
            start += size
        self._hold(sources)

    def _hold(self, sources: dict[str, Recent]) -> None:
        self._sources = OrderedDict(sources)
        self.size = sum(len(recent.values) for recent in sources.values())
