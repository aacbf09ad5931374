"""Proposes settings from a sample of messages or from a table, and reads the sample under them."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from siameseduo.errors import InputError
from siameseduo.messages import roles
from siameseduo.messages.readings import ReadingDecoder
from siameseduo.messages.records import Reading, Record
from siameseduo.setup.inspection import in_parts, inspect_records
from siameseduo.setup.proposing.conditions import choose_conditions
from siameseduo.setup.proposing.exporters import choose_limits, is_telegrafs_own, own_metrics
from siameseduo.setup.proposing.formats import choose_format
from siameseduo.setup.proposing.layout import COLUMN_ROLES, choose_layout
from siameseduo.setup.proposing.proposal import Proposal
from siameseduo.setup.proposing.series import SeriesSample, choose_pace, pace_in
from siameseduo.setup.proposing.signals import GAUGE, STATE, choose_signals
from siameseduo.tables import Table, TableOptions, read_table

_WHY_DETECT = "watch every source, with no labels"
_MOST_READINGS, _MOST_TABLE_VALUES = 100_000, 500_000


def from_records(
    proposal: Proposal, records: Sequence[Record], options: TableOptions, topic: str
) -> dict[str, Any]:
    """Fill in the proposal for a topic's messages, and report how it reads them."""
    if not (records := [record for record in records if record.value is not None]):
        raise InputError(f"{topic} has no messages to learn from yet")
    proposal.choose("detect", True, _WHY_DETECT)
    choose_format(proposal, records)
    choose_layout(proposal, records, options, topic)
    decoder = ReadingDecoder(proposal.input_settings())
    records = _newest(records, decoder)
    sample = _sampled(proposal, records, decoder)
    if pace := pace_in(proposal, sample, options):
        choose_pace(proposal, pace, options)
    is_otlp = proposal.input_settings().format.startswith("otlp")
    _choose_watching(proposal, sample, _otlp_kinds(decoder, records) if is_otlp else {}, options)
    report = inspect_records(records, decoder, proposal.model_settings, {})
    for group in report["refusals"][:3]:
        proposal.doubts.append(f"{group['count']} of the sample would be refused: {group['cause']}")
    return report


def _newest(records: list[Record], decoder: ReadingDecoder) -> list[Record]:
    """Fewer of them, if each is a batch of many readings."""
    some = records[:: -(-len(records) // 20)]
    readings_each = max(len(decoder.decode(some)[0]) / len(some), 1)
    return records[-max(int(_MOST_READINGS / readings_each), 20) :]


def _sampled(
    proposal: Proposal, records: Sequence[Record], decoder: ReadingDecoder
) -> SeriesSample:
    sample, cause = SeriesSample(), None
    for part in in_parts(records):
        readings, refusals = decoder.decode(part)
        cause = cause or next((cause for _, cause in refusals), None)
        unwatched = {m for m in {r.model for r in readings} if is_telegrafs_own(proposal, m)}
        for model in sorted(unwatched):
            proposal.choose_for(model, detect=False, budget=0, predictions="none")
            proposal.left_out[model] = "about Telegraf itself"
        sample.add(reading for reading in readings if reading.model not in unwatched)
    if not sample.signals:
        cause = cause or "it has no values, or no birth that names them"
        raise InputError(f"no message can be read: {cause}")
    return sample


def _otlp_kinds(decoder: ReadingDecoder, records: Sequence[Record]) -> dict[str, str]:
    kinds: dict[str, str] = {}
    for record in records:
        with suppress(InputError):
            kinds |= {each["name"]: each["kind"] for each in decoder.opened(record)[1]}
    return {name: GAUGE if kind == "rate" else kind for name, kind in kinds.items()}


def _choose_watching(
    proposal: Proposal,
    sample: SeriesSample,
    declared: Mapping[str, str],
    options: TableOptions,
    excluded: Sequence[str] = (),
) -> None:
    """What is watched, what it is judged by, and the limits that it must keep."""
    if options.missing:
        proposal.choose("missing", list(options.missing), "these stand for no value")
    everywhere, by_model = own_metrics(proposal, sample)
    choose_signals(proposal, sample, declared, options, [*excluded, *everywhere])
    for model, more in by_model.items():
        proposal.choose_for(model, exclude=[*proposal.model_settings(model).exclude, *more])
    choose_conditions(proposal, sample)
    choose_limits(proposal, sample)


def from_table(proposal: Proposal, table: Table, options: TableOptions) -> None:
    """Fill in the proposal for a topic whose messages have the table's columns."""
    proposal.choose("detect", True, _WHY_DETECT)
    for setting, role in COLUMN_ROLES.items():
        if role in table.columns:
            proposal.choose(setting, table.columns[role], f"the column of each {role}")
    if options.timezone:
        proposal.choose("timezone", options.timezone, "of times that have none")
    if any(flag[0].isdigit() for flag in table.good_quality):
        proposal.choose("good_quality", table.good_quality, "any other makes a value missing")
    if table.pace:
        choose_pace(proposal, table.pace, options)
    proposal.left_out |= table.left_out
    is_narrowed = options.feature_columns and "*" not in options.feature_columns
    if is_narrowed:
        proposal.choose("include", table.names, "as given")
    # The flags have been applied already, and may name columns by number or in another case.
    named = [] if is_narrowed else [name for name in table.names if roles.role_of(name)]
    flags = TableOptions(feature_columns=["*", *named], missing=options.missing)
    states = dict.fromkeys(table.states, STATE)
    _choose_watching(proposal, _series_of(table), states, flags, _no_signals(table))
    proposal.doubts += [note for note in table.notes if " --" in note or "(--" in note]
    if table.times is None:
        proposal.top.pop("counters", None)
        proposal.doubts.append("no column is a time; --time-column names one")


def read_with_sources(path: Path, options: TableOptions) -> tuple[Table, TableOptions]:
    """Read the table, adding the flags for a likely column of sources and for any of states."""
    options = replace(options, label_column=options.label_column or "none")
    table = read_table(path, options, require_zone=True)
    source = roles.likeliest([*table.left_out, *table.names], roles.SOURCES)
    if source and table.sources is None and not options.source_column:
        table = read_table(path, options := replace(options, source_column=source))
    if worded := [name for name, count in table.worded.items() if count > 1]:
        tried = read_table(path, _with_features(options, worded))
        states = [name for name in worded if _changes(tried, name)]
        table = read_table(path, options := _with_features(options, states))
    return table, options


def _series_of(table: Table) -> SeriesSample:
    times = np.arange(len(table.features)) if table.times is None else table.times
    rows = np.argsort(times, kind="stable")[-max(100, _MOST_TABLE_VALUES // len(table.names)) :]
    sample, sources = SeriesSample(), table.sources or [""] * len(times)
    for row in rows[-_MOST_READINGS:].tolist():
        values = (None if value != value else value for value in table.features[row].tolist())
        fields = table.as_sent(dict(zip(table.names, values, strict=True)))
        sample.add([Reading("", "default", sources[row], float(times[row]), fields)])
    return sample


def _no_signals(table: Table) -> list[str]:
    """The columns left out that a worker would watch. An empty one may be a sensor yet to come."""
    causes = "ignored", "text", roles.TIME, roles.COUNTER
    return [
        name
        for name, cause in table.left_out.items()
        if cause == "ignored"
        or (cause in causes and not (roles.role_of(name) or name in table.worded))
    ]


def _changes(table: Table, name: str) -> bool:
    """Within a source; a word that does not only describes it."""
    codes, sources = table.features[:, table.names.index(name)], table.sources
    pairs = {(s, c) for s, c in zip(sources or [""] * len(codes), codes, strict=True) if c == c}
    return len(pairs) > len(set(sources or [""]))


def _with_features(options: TableOptions, names: list[str]) -> TableOptions:
    wider = [*(options.feature_columns or ["*"]), *names]
    return replace(options, feature_columns=wider) if names else options
