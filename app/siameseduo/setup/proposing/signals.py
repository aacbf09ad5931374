"""Proposes which of a sample's fields to leave out, and which are running totals or states.

Every other field is a signal, as is any that appears later, so the signals are never listed.
"""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence

import numpy as np

from siameseduo.errors import InputError
from siameseduo.messages import roles
from siameseduo.messages.histograms import BUCKET, bucket_named
from siameseduo.messages.quality import QUALITY, flags_among, good_among
from siameseduo.messages.values import RATE, is_truth, number, state_code
from siameseduo.setup.proposing.exporters import NO_SIGNALS, is_counter_by_convention
from siameseduo.setup.proposing.proposal import Proposal
from siameseduo.setup.proposing.series import Series, SeriesSample
from siameseduo.signals.kinds import MOST_WORDS
from siameseduo.signals.totals import judge_columns
from siameseduo.tables import TableOptions
from siameseduo.tables.signals import cause_in_values

# The kinds of signal. Any other kind of field is the cause for leaving it out.
GAUGE, COUNTER, STATE = "gauge", "counter", "state"
_WORD = "one word"  # watched as a state, but of no use to a classifier
_SIGNALS = GAUGE, COUNTER, STATE, _WORD
FREE_TEXT, _NO_SIGNAL = "free text", "no signal"
_FEW_METRICS, _SERIES_LOOKED_AT, _WORDS_OF_FREE_TEXT = 60, 20, 8


def choose_signals(
    proposal: Proposal,
    sample: SeriesSample,
    declared: Mapping[str, str],
    options: TableOptions,
    excluded: Sequence[str] = (),
) -> None:
    """Propose `include`, `exclude`, `counters` and `states`, by metric and not by series.

    `declared` has the kind of each metric for which the format gives one. `excluded` has the
    patterns that are known already to name no signals.
    """
    kinds = _kinds(proposal, sample, declared, options, excluded)
    proposal.left_out |= {metric: kind for metric, kind in kinds.items() if kind not in _SIGNALS}
    if {GAUGE, COUNTER, STATE}.isdisjoint(kinds.values()):
        causes = ", ".join(f"{name!r:.40} is {why}" for name, why in [*kinds.items()][:5])
        raise InputError(
            f"no field is a signal ({causes or 'there are none'}); see --feature-column"
        )

    # A worker leaves out by itself any field whose name says that it is a time or an id.
    misnamed = [name for name, kind in kinds.items() if kind == GAUGE and roles.role_of(name)]
    if options.feature_columns and "*" not in options.feature_columns:
        proposal.choose("include", list(options.feature_columns), "as given")
    elif misnamed:
        proposal.choose("include", ["*", *misnamed], "every signal, and these despite their names")
    patterns = [*options.ignore_columns, *excluded]
    unwanted = [
        name
        for name, kind in kinds.items()
        if kind not in (*_SIGNALS, QUALITY, "not chosen", roles.role_of(name))
        and not roles.matches(name, patterns)
    ]
    if patterns := [*patterns, *_briefly(unwanted, kinds, NO_SIGNALS)]:
        proposal.choose("exclude", patterns, "every other field is a signal, also a new one")
    watched = [name for name, kind in kinds.items() if kind in _SIGNALS]
    if counters := [name for name, kind in kinds.items() if kind == COUNTER]:
        brief = _briefly(counters, watched, ("_total", "_count", "_sum", BUCKET))
        proposal.choose("counters", brief, "running totals, watched as rates")
    if states := [name for name, kind in kinds.items() if kind == STATE]:
        proposal.choose("states", states, "each word is a value")


def _kinds(
    proposal: Proposal,
    sample: SeriesSample,
    declared: Mapping[str, str],
    options: TableOptions,
    excluded: Sequence[str],
) -> dict[str, str]:
    """Each metric's kind: by the flags, else by its format, else by its name and its values."""
    metrics: dict[str, list[Series]] = defaultdict(list)
    for name, by_source in sample.signals.items():
        metrics[name.partition("{")[0]] += by_source.values()
    histograms = {name.partition("{")[0] for name in sample.signals if bucket_named(name)}
    is_prometheus = proposal.input_settings().format == "prometheus"
    flags = flags_among(tuple(metrics)) if options.quality_column != "none" else {}
    chosen = [each.partition("{")[0] for each in options.feature_columns if each != "*"]

    def kind_of(name: str, series: list[Series]) -> str:
        if roles.matches(name, options.ignore_columns):
            return "ignored"
        kind = declared.get(name.removesuffix(RATE)) or _kind_in_values(name, series)
        if is_prometheus and is_counter_by_convention(name, metrics):
            kind = GAUGE if _verdicts(series)[1] else COUNTER
        if name in histograms:
            kind = COUNTER
        if roles.matches(name, chosen):
            return STATE if kind in (FREE_TEXT, _WORD) else kind if kind in _SIGNALS else GAUGE
        if chosen and "*" not in options.feature_columns:
            return "not chosen"
        if roles.matches(name, excluded):
            return proposal.left_out.get(name, "about its exporter")
        if is_prometheus and name.endswith(NO_SIGNALS):
            return _NO_SIGNAL
        if name in flags:
            values = {value for own in series for value in own.values} - {None}
            return kind if good_among(name, values) is None else QUALITY
        return kind

    return {name: kind_of(name, series[:_SERIES_LOOKED_AT]) for name, series in metrics.items()}


def _kind_in_values(name: str, series: Sequence[Series]) -> str:
    """A signal that only rises may be a filling disk, so a total needs the name of one too.

    The checks find any other total themselves, and can change their minds, as a setting cannot.
    """
    if name.endswith(RATE):
        return GAUGE
    if roles.suggests_total(name) and _verdicts(series) == (True, False):
        return COUNTER
    if roles.counts_events(name):
        return GAUGE if _verdicts(series)[1] else COUNTER
    if role := roles.role_of(name):
        return role
    if kind := _kind_of_words(series):
        return kind
    longest = max(series, key=lambda own: len(own.times))
    cause = cause_in_values(name, longest.numbers, np.array(longest.times))
    return GAUGE if cause in (None, "empty") else str(cause)


def _kind_of_words(series: Sequence[Series]) -> str | None:
    """None unless most of the values are words."""
    texts = [[v.lower() for v in own.values if type(v) is str] for own in series]
    words = [[text for text in own if number(text) is None or is_truth(text)] for own in texts]
    absent = sum(np.isnan(state_code(text)) for own in texts for text in own) if any(words) else 0
    given = sum(len(own.values) - own.values.count(None) for own in series) - absent
    if 2 * sum(map(len, words)) <= given or not any(words):
        return None
    varied = max(words, key=lambda own: len(set(own)))
    count = len(set(varied))
    if count > MOST_WORDS or count > max(_WORDS_OF_FREE_TEXT, len(varied) / 2):
        return FREE_TEXT
    return STATE if count > 1 or is_truth(varied[0]) else _WORD


def _verdicts(series: Sequence[Series]) -> tuple[bool, bool]:
    """Whether any of the series behaves as a running total, and whether any does as a gauge."""
    each = [judge_columns(own.numbers[:, None]) for own in series]
    return any(totals for totals, _ in each), any(gauges for _, gauges in each)


def _briefly(names: Sequence[str], among: Collection[str], endings: Sequence[str]) -> list[str]:
    """Of many metrics, an ending stands for those that have it, unless another has it too."""
    others = set(among) - set(names)
    usable = tuple(
        ending
        for ending in (endings if len(among) > _FEW_METRICS else ())
        if any(name.endswith(ending) for name in names)
        and not any(name.endswith(ending) for name in others)
    )
    return [*(f"*{ending}" for ending in usable), *(n for n in names if not n.endswith(usable))]
