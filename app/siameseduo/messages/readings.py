"""Decodes the records of the readings topics."""

from collections import defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from siameseduo.errors import InputError, UnavailableError
from siameseduo.messages.formats import open_key
from siameseduo.messages.records import Features, Reading, Record, Refusal
from siameseduo.messages.selectors import key_text
from siameseduo.messages.shortcuts import Shortcuts, shortcuts_for
from siameseduo.messages.topic_reader import TopicReader
from siameseduo.settings.input import InputSettings

if TYPE_CHECKING:
    from siameseduo.messages.formats.registry import Registry

__all__ = ["Features", "Reading", "ReadingDecoder", "UnavailableError"]


class ReadingDecoder:
    """Turns Kafka records into readings, by each topic's layout.

    A record of the usual shape takes a shortcut, and any other goes to the topic's `TopicReader`.
    One that cannot be read is given back with the cause, to become a dead letter.

    >>> message = b'{"source": "pump-7", "features": {"flow": 3.5}}'
    >>> records = [Record("plant", 0, n, 0, None, v) for n, v in enumerate([message, b"[]"])]
    >>> [reading], [(_, cause)] = ReadingDecoder(InputSettings()).decode(records)
    >>> reading.source, reading.features, cause
    ('pump-7', {'flow': 3.5}, 'the message holds no readings')
    """

    def __init__(self, settings: InputSettings, packs: bool = False) -> None:
        """If it `packs`, the features of the usual message come as `Numbers`, not as a dict."""
        self._settings, self._packs = settings, packs
        self._readers: dict[str, tuple[TopicReader, Shortcuts]] = {}
        self._registry: Registry | None = None
        if settings.registry:
            from siameseduo.messages.formats import registry

            self._registry = registry.Registry(settings.registry)

    @property
    def blocks(self) -> bool:
        """Whether `decode` may wait on the network, and so must not run on the event loop."""
        return self._registry is not None

    def decode(self, records: Sequence[Record]) -> tuple[list[Reading], list[Refusal]]:
        """Give the readings, and each record that could not be read whole, once, with the cause."""
        packed: list[Any] = self._packed(records) if self._packs else [None] * len(records)
        if all(packed):
            return packed, []
        readings, refusals = [], []
        topic, shortcut = None, None
        for record, reading in zip(records, packed, strict=True):
            if record.topic != topic:
                topic = record.topic
                reader, (shortcut, _) = self._reader(topic)
            if reading or (shortcut and (reading := shortcut(record))):
                readings.append(reading)
                continue
            if record.value is None:
                continue
            try:
                own, cause = reader.read(record)
            except InputError as error:
                own, cause = [], str(error)
            readings += own
            if cause:
                refusals.append((record, cause))
        return readings, refusals

    def opened(self, record: Record) -> tuple[str, Any]:
        """Give a record's format, and the decoded value that paths are looked up in."""
        return self._reader(record.topic)[0].open(record)

    def key_text(self, record: Record) -> Any:
        """The key as it would name a source, without any envelope or registry framing."""
        format = "connect" if (record.key or b"").startswith(b"{") else "registry"
        return key_text(open_key(record, format, self._registry))

    def _packed(self, records: Sequence[Record]) -> list[Reading | None]:
        """The reading of each record that has its topic's usual shape."""
        if len(topics := {record.topic for record in records}) == 1:
            shaped = self._reader(topics.pop())[1].shaped
            return shaped.read(records) if shaped else [None] * len(records)
        by_topic = defaultdict(list)
        for record in records:
            by_topic[record.topic].append(record)
        read = {topic: iter(self._packed(own)) for topic, own in by_topic.items()}
        return [next(read[record.topic]) for record in records]

    def _reader(self, topic: str) -> tuple[TopicReader, Shortcuts]:
        if topic not in self._readers:
            reader = TopicReader(self._settings.layout_for(topic), self._registry)
            self._readers[topic] = reader, shortcuts_for(reader, self.blocks)
        return self._readers[topic]
