"""Sources' states as stored: some dozens to a page, so that a change rewrites only its page."""

from collections.abc import Iterable, Mapping

import msgspec
import numpy as np

from siameseduo.learning.method import State
from siameseduo.monitoring.sources import Source, SourceState

PAGE = "sources/"
ReadUntil = Mapping[str, tuple[int, float]]
_decoder = msgspec.msgpack.Decoder(list[tuple[SourceState, dict[str, tuple[int, float]]]])


def page_of(sources: Iterable[Source], read_until: ReadUntil) -> State:
    """`read_until` is how far this worker has got. A source that it restored may be further."""
    names, states = [], []
    for source in sources:
        further = {
            place: (offset, when)
            for place, (offset, when) in (source.read_until or {}).items()
            if offset > read_until.get(place, (0, 0))[0]
        }
        source.read_until = further or None
        names.append(source.name)
        states.append((source.state, further))
    packed = np.frombuffer(msgspec.msgpack.encode(states), np.uint8)
    return {"names": names, "states": packed, "read_until": dict(read_until)}


def sources_in(page: State) -> list[Source]:
    shared, states = page["read_until"], _decoder.decode(page["states"].tobytes())
    return [
        Source(name, state, read_until=(shared | further if further else shared) or None)
        for name, (state, further) in zip(page["names"], states, strict=True)
    ]
