"""A proposal from each kind of sample, with how a worker would read that sample under it."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from siameseduo.errors import InputError
from siameseduo.messages import roles
from siameseduo.messages.readings import ReadingDecoder
from siameseduo.messages.records import Reading, Record
from siameseduo.setup.inspection import inspect_records, inspect_table
from siameseduo.setup.proposing.format import choose_format
from siameseduo.setup.proposing.layout import choose_layout
from siameseduo.setup.proposing.proposal import Proposal
from siameseduo.setup.proposing.signals import choose_pace, choose_signals, pace_in, series_in
from siameseduo.tables import Table, TableOptions, read_table

_WHY_DETECT = "raise anomalies, with no labels"


def from_records(
    proposal: Proposal, records: Sequence[Record], options: TableOptions, topic: str
) -> dict[str, Any]:
    if not (records := [record for record in records if record.value is not None]):
        raise InputError(f"{topic} has no messages to learn from yet")
    proposal.choose("detect", True, _WHY_DETECT)
    choose_format(proposal, records)
    choose_layout(proposal, records, options, topic)
    decoder = ReadingDecoder(proposal.input_settings())
    readings, refusals = decoder.decode(records)
    if not (found := series_in(readings)):
        cause = refusals[0][1] if refusals else "it has no values, or no birth that names them"
        raise InputError(f"no message can be read: {cause}")
    if pace := pace_in(proposal, found, len(readings), options):
        choose_pace(proposal, pace, options)
    kinds = _kinds(decoder, records) if proposal.input_settings().format.startswith("otlp") else {}
    choose_signals(proposal, found, kinds, options, len({each.model for each in readings}) == 1)
    _check_keys(proposal, readings)
    report = inspect_records(records, decoder, proposal.model_settings, {})
    for group in report["refusals"][:3]:
        proposal.doubts.append(f"{group['count']} of the sample would be refused: {group['cause']}")
    return report


def _kinds(decoder: ReadingDecoder, records: Sequence[Record]) -> dict[str, str]:
    kinds: dict[str, str] = {}
    for record in records:
        with suppress(InputError):
            kinds |= {each["name"]: each["kind"] for each in decoder.opened(record)[1]}
    return {name: "gauge" if kind == "rate" else kind for name, kind in kinds.items()}


def _check_keys(proposal: Proposal, readings: Sequence[Reading]) -> None:
    partitions = defaultdict(set)
    for reading in readings:
        if reading.record:
            partitions[reading.source].add((reading.record.topic, reading.record.partition))
    for source in [source for source, own in partitions.items() if len(own) > 1][:1]:
        proposal.doubts.append(
            f"{source!r} is on several partitions, so run one worker, or key the messages by source"
        )


def from_table(
    proposal: Proposal, path: Path, options: TableOptions
) -> tuple[dict[str, Any], TableOptions]:
    """For a topic whose messages have the table's columns. Gives the options that read it, too."""
    proposal.choose("detect", True, _WHY_DETECT)
    options = replace(options, label_column=options.label_column or "none")
    try:
        table = read_table(path, options, require_zone=True)
    except InputError as error:
        if "has no time zone" not in str(error):
            raise
        proposal.doubts.append("the times have no zone; if they are not UTC, give --timezone")
        table = read_table(path, options := replace(options, timezone="UTC"))
    source = roles.likeliest([*table.left_out, *table.names], roles.SOURCES)
    if source and table.sources is None and not options.source_column:
        table = read_table(path, options := replace(options, source_column=source))
    if table.may_be_states:
        tried = read_table(path, _with_features(options, table.may_be_states))
        states = [name for name in table.may_be_states if _changes(tried, name)]
        table = read_table(path, options := _with_features(options, states))
    for setting, role in (
        ("source",) * 2,
        ("time",) * 2,
        ("prefix", "tag"),
        ("features", "value"),
        ("quality",) * 2,
    ):
        if role in table.columns:
            proposal.choose(setting, table.columns[role], f"the column of each {role}")
    if options.timezone:
        proposal.choose("timezone", options.timezone, "of times that have none")
    if any(flag[0].isdigit() for flag in table.good_quality):
        proposal.choose("good_quality", table.good_quality, "any other makes a value missing")
    if table.pace:
        choose_pace(proposal, table.pace, options)
    times = np.arange(len(table.features)) if table.times is None else table.times
    rows = np.argsort(times, kind="stable")[-max(100, 200_000 // len(table.names)) :].tolist()
    sources = table.sources or [""] * len(times)
    values = (dict(zip(table.names, table.features[row].tolist(), strict=True)) for row in rows)
    readings = [
        Reading("", "", sources[row], times[row], own)
        for row, own in zip(rows, values, strict=True)
    ]
    proposal.left_out |= table.left_out
    choose_signals(
        proposal,
        series_in(readings),
        dict.fromkeys(table.states, "state"),
        TableOptions(feature_columns=["*", *options.feature_columns]),
    )
    proposal.doubts += [note for note in table.notes if " --" in note or "(--" in note]
    proposal.doubts.append("[input] is for messages whose fields are named as these columns are")
    if table.times is None:
        proposal.top.pop("counters", None)
        proposal.doubts.append("no column is a time; --time-column names one")
    return inspect_table(table, proposal.model_settings("default")), options


def _changes(table: Table, name: str) -> bool:
    """Within a source; a word that does not only describes it."""
    codes, sources = table.features[:, table.names.index(name)], table.sources
    pairs = {(s, c) for s, c in zip(sources or [""] * len(codes), codes, strict=True) if c == c}
    return len(pairs) > len(set(sources or [""]))


def _with_features(options: TableOptions, names: list[str]) -> TableOptions:
    wider = [*(options.feature_columns or ["*"]), *names]
    return replace(options, feature_columns=wider) if names else options
