"""The part of `teach` that warms a model's sources up from their past."""

import reprlib
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

from siameseduo.cli.model import models_of, prepare_topics
from siameseduo.cli.output import shown
from siameseduo.cli.past_flags import PastFlags
from siameseduo.errors import InputError

if TYPE_CHECKING:
    from siameseduo.messages.records import Reading
    from siameseduo.settings import Settings
    from siameseduo.settings.model import ModelSettings
    from siameseduo.setup.history import History
    from siameseduo.setup.warm_up import WarmUp
    from siameseduo.tables import TableOptions


def model_settings(settings: "Settings", model: str) -> "ModelSettings":
    """A running worker may have been given `--detect`, which this command's settings lack."""
    from siameseduo.kafka.cluster.clients import connect
    from siameseduo.kafka.state.stored import stored_workers

    each = (worker.settings_for(model) for worker in stored_workers(connect(settings), settings))
    told = next((w.model_dump(include={"detect", "alarms_per_day"}) for w in each if w.detect), {})
    return settings.for_model(model).model_copy(update=told)


def from_stream(
    settings: "Settings", model: str, target: str | None, flags: PastFlags, options: "TableOptions"
) -> tuple[dict[str, Any], str]:
    """From a topic, a file of messages or Prometheus, which are read by the settings."""
    from siameseduo.past.inputs import Past
    from siameseduo.setup.proposing.proposal import Proposal

    past = Past(Proposal(settings), options, False, *flags.span(target))

    def own(parts: "Iterable[list[Reading]]") -> "Iterator[Reading]":
        for reading in chain.from_iterable(parts):
            if reading.model == model:
                yield reading
            else:
                past.leave_out(f"it is for the model {reading.model!r}: see --model")

    warming = _warming(settings, model, model_settings(settings, model))
    with flags.reading(past, target) as (_, parts):
        warming.play(own(parts), past.leave_out)
    if not warming.learned:
        cause = next(iter(dict(past.left_out.most_common())), "there are none in that time")
        raise InputError(f"no reading can be used: {cause}")
    facts, text = _store_warm(settings, model, warming)
    lines = [f"left out {count}: {shown(cause)}" for cause, count in past.left_out.most_common()]
    return facts | {"left_out": past.left_out}, "\n".join([text, *lines])


def from_table(
    settings: "Settings",
    model: str,
    own: "ModelSettings",
    file: Path,
    past: "History | TableOptions",
) -> tuple[dict[str, Any], str]:
    """`past` is the file's readings if they have been read already, or else how to read them."""
    from siameseduo.setup.history import History, read_history
    from siameseduo.setup.laid_out import with_source_column
    from siameseduo.tables.files import naming

    warming = _warming(settings, model, own)
    if not isinstance(past, History):
        options = with_source_column(file, past, settings.input)
        past = read_history(file, options, [], own, warming.schema)
    with naming(file):
        warming.play_history(past)
    return _store_warm(settings, model, warming)


def _warming(settings: "Settings", model: str, own: "ModelSettings") -> "WarmUp":
    from siameseduo.kafka.cluster.clients import connect
    from siameseduo.kafka.state.stored import stored_mutes, stored_schemas
    from siameseduo.setup.warm_up import WarmUp

    schema = stored_schemas(admin := connect(settings), settings).get(model)
    return WarmUp(own, schema, stored_mutes(admin, settings, model))


def _store_warm(settings: "Settings", model: str, warming: "WarmUp") -> tuple[dict[str, Any], str]:
    from siameseduo.names import alike_sources

    if warming.schema is None:
        raise InputError("there are no readings")
    prepare_topics(settings)
    passed = models_of(settings).warm_up(model, warming.schema, learned := warming.learned)
    short = [name for name, one in learned.items() if one.warm_until and name not in passed]
    warmed = len(learned) - len(passed) - len(short)
    lines = [f"warmed up {warmed} sources of model {model!r} from {warming.readings} readings"]
    lines += [f"already warm, and left as they are: {reprlib.repr(passed)}"] * bool(passed)
    lines += [f"too short to finish warming up: {reprlib.repr(short)}"] * bool(short)
    lines += alike_sources(learned)
    if "" in learned:
        lines.append("the history names no source, so this is for readings that name none")
    facts = {"model": model, "warmed": warmed, "already_warm": passed, "too_short": short}
    return facts, "\n".join(lines)
