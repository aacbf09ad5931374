"""What the workers' group has committed: an offset, and where to learn again from.

The second lies in the commit's metadata. So the two change together, and a tool that resets the
group's offsets removes it.
"""

from collections.abc import Collection
from contextlib import closing

from siameseduo.kafka.cluster.clients import Place, committed, consumer, offset_range
from siameseduo.settings import Settings

_LEARN_FROM = "learn from "
_END = "\0"  # confluent-kafka reads metadata as a C string, and on past its end if it has none


def commit_note(offset: int, learned: int) -> str:
    """The metadata, where the stored sources reflect only what lies before `learned`.

    >>> commit_note(70, 50).rstrip(_END), commit_note(70, 70)
    ('learn from 50', '')
    """
    return f"{_LEARN_FROM}{learned}{_END}" if learned < offset else ""


def unstored_spans(settings: Settings, places: Collection[Place]) -> dict[Place, range]:
    """The offsets that were scored after their sources were stored, up to the committed one."""
    spans = {}
    with closing(consumer(settings)) as group:
        for each in committed(group, places).values():
            start = stop = max(each.offset, 0)
            if (note := (each.metadata or "").removeprefix(_LEARN_FROM)).isdecimal():
                first, end = offset_range(group, each.topic, each.partition)
                start = min(max(int(note), first), stop) if stop <= end else stop
            spans[each.topic, each.partition] = range(start, stop)
    return spans
