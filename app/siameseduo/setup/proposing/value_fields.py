"""Proposes which fields have a lone value, its signal's name, and values' qualities."""

from siameseduo.errors import InputError
from siameseduo.messages import roles
from siameseduo.messages.quality import flags_among, good_among, is_flag, is_reactive_power
from siameseduo.setup.proposing.flat_sample import Sample
from siameseduo.setup.proposing.proposal import Proposal
from siameseduo.setup.proposing.time_field import may_be_time


def choose_tag(proposal: Proposal, sample: Sample) -> None:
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
    others = (n for n in others if not may_be_time(n, (sample.values(n) or [None])[0]))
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


def choose_quality(proposal: Proposal, sample: Sample) -> None:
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
