"""Proposes `[input]`: the messages' format, and where their source, time and values are."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import UTC
from itertools import islice
from typing import Any

from siameseduo.errors import InputError
from siameseduo.messages import roles
from siameseduo.messages.flatten import flatten
from siameseduo.messages.formats import DECODERS, senml, series, sparkplug
from siameseduo.messages.formats.connect import ClockTime
from siameseduo.messages.quality import flags_among, good_among, is_flag, is_reactive_power
from siameseduo.messages.readings import ReadingDecoder
from siameseduo.messages.records import Record, parse_json
from siameseduo.messages.selectors import at
from siameseduo.messages.values import number
from siameseduo.settings.input import InputSettings
from siameseduo.setup.proposing.proposal import Proposal
from siameseduo.tables import TableOptions
from siameseduo.times import parse_time, time_zone

_MOST_ITEMS, _LOOKED_AT, _MOST_MEASUREMENTS = 20_000, 200, 30
_CLOCKS_AGREE = 600  # seconds; the nearest zone to UTC is further off
# For each setting, the role that its flag and a table's column have.
COLUMN_ROLES = {
    "source": "source",
    "time": "time",
    "prefix": "tag",
    "features": "value",
    "quality": "quality",
}


class Sample:
    """The readings of some messages, each flat, with Kafka's key as `@key` and time as `@time`.

    Of wide readings it keeps only the fields that could say where or when, and a few others.
    """

    def __init__(self, items: Iterable[dict[str, Any]], named: Collection[str] = ()) -> None:
        """The fields that are `named`, in lower case, are kept whatever they look like."""
        self.items: list[dict[str, Any]] = []
        self.kafka_times: list[float] = []
        counts, kept, measurements = Counter[str](), list[str](), 0
        for item in items:
            self.kafka_times.append(item.pop("@time"))
            if not item.keys() <= counts.keys():
                flags = flags_among(tuple(item))
                for name in (name for name in item if name not in counts):
                    is_plain = not (
                        name.casefold() in named
                        or name in flags
                        or _may_have_role(name, item[name])
                    )
                    measurements += is_plain
                    kept += [name] * (not is_plain or measurements <= _MOST_MEASUREMENTS)
            counts.update(item.keys())
            is_wide = len(item) > len(kept)
            self.items.append({n: item[n] for n in kept if n in item} if is_wide else item)
        self.names = list(counts)
        self.usual = [name for name in kept if counts[name] >= 0.9 * len(self.items)]

    def values(self, name: str) -> list[Any]:
        return [value for item in self.items if (value := item.get(name)) is not None]

    def distinct(self, *names: str) -> int:
        return len({tuple(map(item.get, names)) for item in self.items})

    def repeats(self, name: str) -> bool:
        return name in self.usual and self.distinct(name) <= max(1, len(self.items) / 2)

    def follows(self, name: str, other: str) -> bool:
        """Whether the other's value settles this one's."""
        return self.distinct(name, other) == self.distinct(other)

    def is_numeric(self, name: str) -> bool:
        values = self.values(name)[:500]
        return 2 * sum(number(value) is not None for value in values) > len(values)


def _may_have_role(name: str, value: Any) -> bool:
    usual = *roles.SOURCES, *roles.TAGS, *roles.VALUES
    if (read := number(value)) is None or roles.is_epoch(read) or is_flag(name):
        return True
    if name.startswith(("labels.", "tags.", "resource.")):
        return True
    return bool(roles.role_of(name) or roles.likeliest([name], usual))


def choose_format(proposal: Proposal, records: Sequence[Record]) -> None:
    decoder = ReadingDecoder(InputSettings(registry=proposal.input_settings().registry))
    found, causes = Counter[str](), Counter[str]()
    for record in records[:: -(-len(records) // _LOOKED_AT)]:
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
        _choose_for_series(proposal, sample, format)
    elif format not in ("senml", "sparkplug"):
        if {"op", "ts_ms"} <= set(sample.names) and any(
            n.startswith("after.") for n in sample.names
        ):
            proposal.choose("features", "after", "Debezium's row")
            sample.usual = [n for n in sample.usual if n.startswith(("after.", "@", "ts_ms"))]
        _choose_time(proposal, sample, options, format)
        if "none" not in (options.tag_column, options.value_column):
            _choose_tag(proposal, sample)
        if options.quality_column != "none":
            _choose_quality(proposal, sample)
        _choose_source(proposal, sample, options, topic)


def _items(proposal: Proposal, records: Sequence[Record]) -> Iterator[dict[str, Any]]:
    """Each reading of the messages as flat fields, the newest first."""
    decoder = ReadingDecoder(proposal.input_settings())

    def opened() -> Iterator[tuple[Record, Any]]:
        for record in reversed(records):
            with suppress(InputError):
                yield record, decoder.opened(record)[1]

    some = [{*_arrays_of_readings(value)} for _, value in islice(opened(), _LOOKED_AT)]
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
            is_timed = any(_may_be_time(key, cell) for key, cell in first.items())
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


def _may_be_time(name: str, value: Any) -> bool:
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


def _choose_time(proposal: Proposal, sample: Sample, options: TableOptions, format: str) -> None:
    layout = proposal.input_settings()
    if format in ("influx", "telegraf-json") and not layout.time:
        return
    fitting = [n for n in sample.usual if any(_may_be_time(n, v) for v in sample.values(n)[:1])]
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
    pairs = list(zip(sample.items, sample.kafka_times, strict=True))[:_LOOKED_AT]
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


def _choose_tag(proposal: Proposal, sample: Sample) -> None:
    layout = proposal.input_settings()
    if layout.features and layout.features not in sample.names and layout.features != "after":
        return  # it is an object of them
    free = [name for name in sample.usual if name not in (layout.source, layout.time)]
    value = (
        layout.features if layout.features in sample.names else roles.likeliest(free, roles.VALUES)
    )
    varied = [
        name
        for name in free
        if name != value and sample.repeats(name) and sample.distinct(name) > 1
    ]
    texts = [name for name in varied if type(sample.values(name)[0]) is str]
    tag = layout.prefix or roles.likeliest(texts, (*roles.TAGS, "id"))
    if not (value and isinstance(tag, str)):
        if layout.prefix and not value:
            raise InputError("a tag needs its value: give --value-column")
        if value and texts and sum(map(sample.is_numeric, free)) == 1:
            proposal.doubts.append(
                f"if {texts[0]!r} says which signal {value!r} is, give --tag-column"
            )
        return
    others = (
        n for n in free if n not in (tag, value, "@key") and not (roles.role_of(n) or is_flag(n))
    )
    others = (n for n in others if not _may_be_time(n, (sample.values(n) or [None])[0]))
    measured = [n for n in others if sample.is_numeric(n) and not sample.follows(n, tag)]
    if measured and not layout.prefix and not roles.likeliest(measured[:1], roles.SOURCES):
        return
    proposal.choose("prefix", tag, "each message's signal")
    proposal.input.pop("features", None)
    proposal.choose("features", value, "its value")
    if roles.likeliest([tag], (*roles.SOURCES, "name", "id")) and not layout.prefix:
        proposal.doubts.append(
            f"if {tag!r} names sources and not signals, give --source-column {tag}"
        )


def _choose_quality(proposal: Proposal, sample: Sample) -> None:
    layout = proposal.input_settings()
    paired = flags_among(tuple(sample.names))
    if layout.quality:
        flags = [layout.quality]
    elif layout.prefix:
        flags = [name for name in sample.names if is_flag(name)]
    else:
        folded = {name.casefold() for name in sample.names}
        alone = (name for name in sample.usual if is_flag(name) and name not in paired)
        flags = [*paired, *(name for name in alone if not is_reactive_power(name, folded))]
    unclear, known = list[str](), list[str]()
    for name in flags:
        seen = list(dict.fromkeys(sample.values(name)))
        good = good_among(name, seen, layout.good_quality)
        is_whole = bool(layout.prefix) or name not in paired
        if good is None and len(seen) == 1 and (layout.prefix or layout.quality):
            good = seen
            proposal.doubts.append(f"{name!r} is always {seen[0]!r}, which is taken to be good")
        if good is None:
            unclear += [name] * (
                name in paired or "qual" in name.lower() or bool(layout.prefix or layout.quality)
            )
            continue
        if is_whole and not known:
            proposal.choose("quality", name, "a value that is not good is missing")
            if not (layout.prefix or layout.quality):
                proposal.doubts.append(
                    f"if {name!r} is not about all values, give --quality-column none"
                )
        known.append(name)
        # A worker can tell words and OPC UA's codes itself, but not what a 0 means.
        is_plain = "statuscode" in "".join(roles.words_of(name))
        if good and type(good[0]) in (int, float) and name == known[0] and not is_plain:
            proposal.choose("good_quality", [int(each) for each in good], "the codes that are good")
    if unclear and not known:
        seen = list(dict.fromkeys(sample.values(unclear[0])))[:4]
        cause = f"{unclear[0]!r} may say which values are good ({', '.join(map(repr, seen))})"
        cause += "; give --good-quality VALUE, or --quality-column none"
        if layout.prefix or layout.quality:
            raise InputError(cause)
        proposal.doubts.append(cause)


def _choose_source(proposal: Proposal, sample: Sample, options: TableOptions, topic: str) -> None:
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


def _choose_for_series(proposal: Proposal, sample: Sample, format: str) -> None:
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
    is_one = sample.distinct("name") == 1  # then its labels may be all that tells signals apart
    fixed = (n for n in labels if n != source and n in sample.usual and sample.follows(n, source))
    names = [n.removeprefix("labels.") for n in fixed if not is_one or sample.distinct(n) > 1]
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
