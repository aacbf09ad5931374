"""Proposes which field has a reading's time, and that time's zone."""

from contextlib import suppress
from datetime import UTC
from typing import Any

from siameseduo.errors import InputError
from siameseduo.messages import roles
from siameseduo.messages.formats.connect import ClockTime
from siameseduo.messages.values import number
from siameseduo.setup.proposing.flat_sample import LOOKED_AT, Sample
from siameseduo.setup.proposing.proposal import Proposal
from siameseduo.tables import TableOptions
from siameseduo.times import parse_time, time_zone

_CLOCKS_AGREE = 600  # seconds; the nearest zone to UTC is further off


def may_be_time(name: str, value: Any) -> bool:
    if roles.role_of(name) == roles.TIME:
        return True
    if (read := number(value)) is not None:
        return roles.is_moment(name, read, None)
    return isinstance(value, str) and ":" in value and _parse([value], UTC)


def _parse(values: list[Any], zone: Any) -> bool:
    """Whether nearly all are times."""
    read = 0
    for value in values:
        with suppress(InputError):
            read += parse_time(value, zone=zone) > 0
    return read >= 0.9 * len(values)


def choose_time(proposal: Proposal, sample: Sample, options: TableOptions, format: str) -> None:
    layout = proposal.input_settings()
    if format in ("influx", "telegraf-json") and not layout.time:
        return
    fitting = [n for n in sample.usual if any(may_be_time(n, v) for v in sample.values(n)[:1])]
    # A message that holds many readings has a time of its own, which changes less.
    fitting.sort(key=lambda n: (n != "timestamp", not n.startswith("after."), -sample.distinct(n)))
    fitting = [] if options.time_column == "none" else [layout.time] if layout.time else fitting
    zone = time_zone(layout.timezone or "UTC")
    for name in fitting:
        if _parse(values := sample.values(name)[:500], zone) or layout.time_unit:
            others = [each for each in fitting if each != name]
            proposal.choose("time", name, "each reading's own time")
            if others:
                proposal.doubts.append(f"{others[0]!r} could be the time too; see --time-column")
            is_local = not _parse(values, None) or any(type(v) is ClockTime for v in values)
            if is_local and not (layout.timezone or layout.time_unit):
                _choose_zone(proposal, sample, name)
            return
    if layout.time:
        raise InputError(f"{layout.time!r} is not an RFC 3339 time, nor an epoch of this century")
    proposal.choose("time", "@time", "Kafka's own")
    if options.time_column != "none":
        cause = f"{fitting[0]!r} is not RFC 3339 or an epoch" if fitting else "no field is a time"
        proposal.doubts.append(f"{cause}, so Kafka's is used; --time-column names one")


def _choose_zone(proposal: Proposal, sample: Sample, name: str) -> None:
    """A wrong zone would shift every label and rhythm, so UTC needs Kafka's clock to agree."""
    pairs = list(zip(sample.items, sample.kafka_times, strict=True))[:LOOKED_AT]
    agreeing = 0
    for item, kafkas in pairs:
        with suppress(InputError):
            agreeing += abs(parse_time(item.get(name), zone=UTC) - kafkas) < _CLOCKS_AGREE
    if 2 * agreeing <= len(pairs):
        raise InputError(f"{name!r} has no time zone; give --timezone, such as UTC or Europe/Oslo")
    proposal.choose("timezone", "UTC", "the times have no zone, and agree with Kafka's as UTC")
    proposal.doubts.append(
        f"if {name!r} is a local time that is UTC only in winter, give --timezone"
    )
