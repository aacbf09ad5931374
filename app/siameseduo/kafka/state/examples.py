"""Finding kept examples by id, without reading the whole examples topic each time."""

from collections.abc import Iterable
from contextlib import closing
from itertools import groupby

from siameseduo.kafka.cluster.clients import SIGNAL_ENDS, consumer, offset_range, read_spans
from siameseduo.kafka.state.chunks import example_key
from siameseduo.messages.outputs import KeptExample
from siameseduo.settings import Settings
from siameseduo.storage.packing import check_format

_NEAR = 1000  # examples within so many offsets are read in one go


class ExampleIndex:
    """The offset of each example on one partition. Each search reads only what is new."""

    def __init__(self, settings: Settings, partition: int) -> None:
        self._settings, self._place = settings, (settings.topics.examples, partition)
        self._offsets: dict[bytes | None, int] = {}
        self._next_offset = 0

    def find(self, model: str, ids: Iterable[str]) -> dict[str, KeptExample]:
        wanted: dict[bytes | None, str] = {example_key(model, id): id for id in ids}
        with closing(consumer(self._settings, SIGNAL_ENDS)) as reader:
            first, end = offset_range(reader, *self._place)
            new = range(max(first, self._next_offset), end)
            for records in read_spans(reader, {self._place: new}):
                for record in records:
                    if record.value:
                        self._offsets[record.key] = record.offset
                    else:
                        self._offsets.pop(record.key, None)
            self._next_offset = end

            ids_at = {self._offsets[key]: id for key, id in wanted.items() if key in self._offsets}
            found = {}
            for _, group in groupby(sorted(ids_at), lambda offset: offset // _NEAR):
                near = list(group)
                for records in read_spans(reader, {self._place: range(near[0], near[-1] + 1)}):
                    for record in records:
                        if record.offset in ids_at and record.value:
                            format = int(dict(record.headers).get("format") or 0)
                            check_format(format, "a kept example")
                            found[ids_at[record.offset]] = KeptExample.decode(record.value)
        return found
