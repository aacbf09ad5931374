"""Proposes which fields say whose a reading is: its source and its model."""

from collections import defaultdict
from typing import Any

from siameseduo.messages import roles
from siameseduo.messages.formats import series
from siameseduo.messages.quality import is_flag
from siameseduo.setup.proposing.flat_sample import Sample
from siameseduo.setup.proposing.proposal import Proposal
from siameseduo.tables import TableOptions

_MANY_METRICS = 10


def choose_source(proposal: Proposal, sample: Sample, options: TableOptions, topic: str) -> None:
    layout = proposal.input_settings()
    tag = layout.prefix if isinstance(layout.prefix, str) else None
    has_reused_ids = "id" in sample.names and sample.distinct("id") < 0.9 * len(sample.values("id"))
    if has_reused_ids or "id" in (layout.source, tag):
        proposal.choose("id", "@offset", "`id` is not each reading's own")
    is_telegraf = layout.format in ("influx", "telegraf-json")
    if is_telegraf and tag != "name" and sample.distinct("name") > 1:
        proposal.choose("model", "name", "one for each measurement")
    if layout.source:
        return
    free = [name for name in sample.usual if name not in (tag, layout.features, layout.time)]
    named = roles.likeliest([n for n in free if n == "source" or sample.repeats(n)], roles.SOURCES)
    tags = [n for n in sample.names if is_telegraf and n.startswith("tags.") and n != tag]
    tags = [name for name in tags if not is_flag(name)]
    is_keyed = sample.repeats("@key") and not (tag and sample.follows(tag, "@key"))
    if options.source_column == "none":
        proposal.choose("source", f"={topic}", "all readings are of one source")
    elif named and all(sample.follows(name, named) for name in tags):
        proposal.choose("source", named, f"{sample.distinct(named)} in the sample")
    elif tags and not tag:
        pass  # all of its tags, as by default
    elif has_reused_ids and "id" in free and sample.distinct("id") > 1:
        both = is_keyed and not sample.follows("@key", "id")
        proposal.choose("source", ["@key", "id"] if both else "id", "the ids come again")
    elif is_keyed:
        proposal.choose("source", "@key", f"{sample.distinct('@key')} in the sample")
    else:
        if any(name == "@key" or name.startswith("source.") for name in sample.names):
            proposal.choose("source", f"={topic}", "all readings are of one source")
        texts = [
            n
            for n in free
            if n != "@key"
            and sample.repeats(n)
            and sample.distinct(n) > 1
            and not sample.is_numeric(n)
        ]
        if tag and (advice := roles.assets_in_tags(tag, {*map(str, sample.values(tag))})):
            proposal.doubts.append(advice)
            return
        like = f", such as {texts[0]!r}" if texts else ""
        proposal.doubts.append(
            f"nothing is known to name a source; --source-column names a field{like}"
        )


def choose_for_series(proposal: Proposal, sample: Sample, format: str) -> None:
    """Labels that only say whose a series is must not be part of its name."""
    labels = [name for name in sample.usual if name.startswith("labels.")]
    resource = [
        f"resource.{name}" for name in series.RESOURCES if f"resource.{name}" in sample.usual
    ]
    own = roles.likeliest([name for name in labels if name != series.INSTANCE], roles.SOURCES[:8])
    usual = own or (series.INSTANCE if series.INSTANCE in labels else None)
    if resource and not own:
        usual = max(resource, key=sample.distinct)
        # An instance's id is new at each start, so a name that is as good is better.
        lasting = [name for name in resource if name != "resource.service.instance.id"]
        usual = max(lasting, key=sample.distinct) if lasting else usual
    if usual and (other := _telling_apart(sample, usual)):
        proposal.choose("source", [usual, other], "either alone would make one signal of two")
    elif usual:
        proposal.choose("source", usual, f"{sample.distinct(usual)} in the sample")
    source = proposal.input_settings().source
    if not isinstance(source, str) or source not in sample.names:
        return
    # A label of a few metrics, such as a route, may be all that tells their next series apart.
    is_few = sample.distinct("name") < _MANY_METRICS
    fixed = (n for n in labels if n != source and n in sample.usual and sample.follows(n, source))
    names = [n.removeprefix("labels.") for n in fixed if not is_few or sample.distinct(n) > 1]
    if names := [name for name in names if name not in ("__name__", "job", "instance")]:
        proposal.choose("exclude_labels", names, "each is the same for all of a source's series")
    kind = "labels.job" if format == "prometheus" else "resource.service.name"
    if kind in sample.usual and kind != source and _differ_in_signals(sample, kind):
        proposal.choose("model", kind, "each has signals of its own")


def _telling_apart(sample: Sample, source: str) -> str | None:
    """The field that tells apart series which would else give one source's signal by turns."""
    parts = [f"resource.{name}" for name in series.OF_A_POD] * (source == "resource.k8s.pod.name")
    whose = [n for n in sample.usual if n in series.BY_JOB or n.startswith("resource.")]
    which = [n for n in sample.names if n in parts or (n.startswith("labels.") and n not in whose)]
    turns: dict[tuple[Any, ...], list[tuple[Any, ...]]] = defaultdict(list)
    for item in sample.items:
        own = turns[tuple(map(item.get, [source, "name", *which]))]
        if (identity := tuple(map(item.get, whose))) not in own[-1:]:
            if identity in own:
                differing = [n for n, a, b in zip(whose, identity, own[-1], strict=True) if a != b]
                return min(differing, key=sample.distinct)
            own.append(identity)
    return None


def _differ_in_signals(sample: Sample, kind: str) -> bool:
    return sample.distinct(kind, "name") < 0.75 * sample.distinct(kind) * sample.distinct("name")
