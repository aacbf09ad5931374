"""Proposes `input.format`, by the shape of the messages."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress

from siameseduo.errors import InputError
from siameseduo.messages.formats import DECODERS, senml, series, sparkplug
from siameseduo.messages.readings import ReadingDecoder
from siameseduo.messages.records import Record, parse_json
from siameseduo.settings.input import InputSettings
from siameseduo.setup.proposing.flat_sample import LOOKED_AT
from siameseduo.setup.proposing.proposal import Proposal


def choose_format(proposal: Proposal, records: Sequence[Record]) -> None:
    decoder = ReadingDecoder(InputSettings(registry=proposal.input_settings().registry))
    found, causes = Counter[str](), Counter[str]()
    for record in records[:: -(-len(records) // LOOKED_AT)]:
        try:
            found[_format_of(record, decoder)] += 1
        except InputError as error:
            causes[str(error).replace("set input.registry.url", "give --registry URL")] += 1
    if "format" in proposal.given.input.model_fields_set:
        return
    if not found:
        raise InputError(f"no message is in a known format: {causes.most_common(1)[0][0]}")
    [(format, count)] = found.most_common(1)
    proposal.choose("format", format, "by the shape of the messages")
    if count < found.total():
        others = ", ".join(sorted(found.keys() - {format}))
        proposal.doubts.append(f"some messages are {others}, and will be dead letters")


def _format_of(record: Record, decoder: ReadingDecoder) -> str:
    if sparkplug.topic_of(record):
        return "sparkplug"
    if (data := record.value or b"").startswith(b"\n"):  # Protobuf's first field
        with suppress(InputError):
            if DECODERS["otlp"](record, None)[1]:
                return "otlp"
    with suppress(InputError):
        if isinstance(value := parse_json(data), dict) and "resourceMetrics" in value:
            return "otlp-json"
        if senml.is_pack(value) or series.is_prometheus(value):
            return "senml" if isinstance(value, list) else "prometheus"
    return decoder.opened(record)[0]
