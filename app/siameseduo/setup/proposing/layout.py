"""Proposes `[input]`: where the messages' readings are, and their source, time and values."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import Any

from siameseduo.errors import InputError
from siameseduo.messages import roles
from siameseduo.messages.flatten import flatten
from siameseduo.messages.formats import series
from siameseduo.messages.readings import ReadingDecoder
from siameseduo.messages.records import Record
from siameseduo.messages.selectors import at
from siameseduo.setup.proposing.flat_sample import LOOKED_AT, Sample
from siameseduo.setup.proposing.proposal import Proposal
from siameseduo.setup.proposing.source_fields import choose_for_series, choose_source
from siameseduo.setup.proposing.time_field import choose_time, may_be_time
from siameseduo.setup.proposing.value_fields import choose_quality, choose_tag
from siameseduo.tables import TableOptions

_MOST_ITEMS = 20_000
# For each setting, the role that its flag and a table's column have.
COLUMN_ROLES = {
    "source": "source",
    "time": "time",
    "prefix": "tag",
    "features": "value",
    "quality": "quality",
}


def choose_layout(
    proposal: Proposal, records: Sequence[Record], options: TableOptions, topic: str
) -> None:
    if options.timezone:
        proposal.choose("timezone", options.timezone, "of times that have none")
    if options.good_quality:
        proposal.choose(
            "good_quality", list(options.good_quality), "any other makes a value missing"
        )
    format = proposal.input_settings().format
    flagged = {str(getattr(options, f"{role}_column")).casefold() for role in COLUMN_ROLES.values()}
    given = {str(getattr(proposal.given.input, setting)).casefold() for setting in COLUMN_ROLES}
    sample = Sample(islice(_items(proposal, records), _MOST_ITEMS), flagged | given)
    if not sample.items:
        return
    for setting, flag in COLUMN_ROLES.items():
        if (name := getattr(options, f"{flag}_column")) not in (None, "none"):
            proposal.choose(setting, _field(sample, name, f"--{flag}-column"), "as given")
    if format in series.FORMATS:
        choose_for_series(proposal, sample, format)
    elif format not in ("senml", "sparkplug"):
        if {"op", "ts_ms"} <= set(sample.names) and any(
            n.startswith("after.") for n in sample.names
        ):
            proposal.choose("features", "after", "Debezium's row")
            sample.usual = [n for n in sample.usual if n.startswith(("after.", "@", "ts_ms"))]
        choose_time(proposal, sample, options, format)
        if "none" not in (options.tag_column, options.value_column):
            choose_tag(proposal, sample)
        if options.quality_column != "none":
            choose_quality(proposal, sample)
        choose_source(proposal, sample, options, topic)


def _items(proposal: Proposal, records: Sequence[Record]) -> Iterator[dict[str, Any]]:
    """Each reading of the messages as flat fields, the newest first."""
    decoder = ReadingDecoder(proposal.input_settings())

    def opened() -> Iterator[tuple[Record, Any]]:
        for record in reversed(records):
            with suppress(InputError):
                yield record, decoder.opened(record)[1]

    some = [{*_arrays_of_readings(value)} for _, value in islice(opened(), LOOKED_AT)]
    for name, count in Counter(n for names in some for n in sorted(names)).most_common(1):
        if 2 * count > len(some):
            proposal.choose("readings", name, "each entry is a reading")
    path = proposal.input_settings().readings
    for record, value in opened():
        entries = at(value, path, take=True) if path else value
        kafkas = {"@time": record.timestamp / 1000} | ({"@key": record.key} if record.key else {})
        for entry in entries if isinstance(entries, list) else [entries]:
            if isinstance(entry, dict):
                with suppress(InputError):
                    around = flatten(value) if path and isinstance(value, dict) else {}
                    yield around | flatten(entry) | kafkas


def _arrays_of_readings(value: Any, prefix: str = "") -> Iterator[str]:
    for name, each in value.items() if isinstance(value, dict) else ():
        if isinstance(each, dict) and prefix.count(".") < 3:
            yield from _arrays_of_readings(each, f"{prefix}{name}.")
        elif isinstance(each, list) and each and isinstance(first := each[0], dict):
            is_timed = any(may_be_time(key, cell) for key, cell in first.items())
            is_tagged = roles.likeliest(first, (*roles.TAGS, "id")) and roles.likeliest(
                first, roles.VALUES
            )
            if is_timed or is_tagged:
                yield prefix + name


def _field(sample: Sample, name: str, flag: str) -> str:
    spellings = {each.casefold(): each for each in sample.names}
    if (
        name in sample.names
        or name.startswith(("@", "="))
        or any(n.startswith(f"{name}.") for n in sample.names)
    ):
        return name
    if name.casefold() in spellings:
        return spellings[name.casefold()]
    shown = ", ".join(f"{each!r:.40}" for each in sample.names[:12])
    raise InputError(f"{flag}: no message has the field {name!r}; they have {shown}")
