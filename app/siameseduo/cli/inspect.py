"""`inspect`: shows what a worker would make of a file or a topic."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from siameseduo.cli import flags
from siameseduo.cli.gathering import with_settings
from siameseduo.cli.output import cause_lines, indented, say, without_warnings
from siameseduo.cli.table_flags import with_table_flags

if TYPE_CHECKING:
    from siameseduo.settings import Settings
    from siameseduo.tables import TableOptions


def register(app: typer.Typer) -> None:
    app.command()(inspect)


@with_table_flags
@with_settings
@without_warnings()
def inspect(
    settings: "Settings",
    table_options: "TableOptions",
    target: Annotated[
        str | None,
        typer.Argument(metavar="[FILE|TOPIC]", help="By default, the topics that a worker reads."),
    ] = None,
    model: Annotated[str, typer.Option(help="Whose settings apply to a file.")] = "default",
    messages: Annotated[int, typer.Option(min=1, help="How many of the newest to take.")] = 1000,
    as_json: flags.Json = False,
) -> None:
    """Show how a file or a topic would be read, and what would be refused. Changes nothing."""
    if target and (Path(target).exists() or "/" in target or not _knows_broker(settings)):
        found = _inspect_file(settings, Path(target), table_options, model)
    else:
        found = _inspect_topics(settings, target, messages)
    say(as_json, found, *(_topic_lines if "models" in found else _model_lines)(found))


def _inspect_file(
    settings: "Settings", path: Path, options: "TableOptions", model: str
) -> dict[str, Any]:
    """JSON is read as a worker would read it, if the settings say how and no flag does."""
    from siameseduo.messages.readings import ReadingDecoder
    from siameseduo.setup.inspection import inspect_records, inspect_table
    from siameseduo.setup.laid_out import with_source_column
    from siameseduo.tables import TableOptions, read_table
    from siameseduo.tables.files import naming, read_messages

    own, layout = settings.for_model(model), settings.input
    says_how = bool(layout.model_fields_set - {"topics", "pattern"} or own.states)
    if says_how and options == TableOptions(encoding=options.encoding):
        with naming(path):
            records = read_messages(path, options)
        if records is not None:
            found = inspect_records(records, ReadingDecoder(layout), settings.for_model, {})
            return {"topics": [path.name]} | found
    return inspect_table(read_table(path, with_source_column(path, options, layout)), own)


def _knows_broker(settings: "Settings") -> bool:
    return "broker" in settings.model_fields_set


def _inspect_topics(settings: "Settings", topic: str | None, count: int) -> dict[str, Any]:
    from siameseduo.kafka.cluster.clients import connect
    from siameseduo.kafka.readings.newest import newest_records, topics_to_sample
    from siameseduo.kafka.state.stored import stored_schemas
    from siameseduo.messages.readings import ReadingDecoder
    from siameseduo.setup.inspection import inspect_records

    admin = connect(settings)
    topics = topics_to_sample(admin, settings, topic)
    records, schemas = newest_records(settings, topics, count), stored_schemas(admin, settings)
    found = inspect_records(records, ReadingDecoder(settings.input), settings.for_model, schemas)
    return {"topics": topics} | found


def _topic_lines(found: dict[str, Any]) -> Iterator[str]:
    formats = ", ".join(f"{count} {name}" for name, count in found["formats"].items())
    heading = f"{', '.join(found['topics'])}: {found['messages']} messages"
    yield f"{heading} ({formats})" if formats else heading
    if found["tombstones"]:
        yield f"tombstones, which are skipped: {found['tombstones']}"
    for name, model in found["models"].items():
        yield f"\nmodel {name!r}"
        yield from _model_lines(model)
    yield from cause_lines("\nrefused", found["refusals"])


def _model_lines(found: dict[str, Any]) -> Iterator[str]:
    rows = "" if found["rows"] == found["readings"] else f", which make {found['rows']} rows"
    yield f"readings: {found['readings']}{rows}"
    rate = f", {found['rate']:.3g} a second" if found["rate"] else ""
    yield f"times: {found['from']} to {found['to']}{rate}" if found["from"] else "times: none"
    yield f"sources: {found['sources']}"
    yield from indented([f"{name!r}: {n}" for name, n in found["busiest_sources"].items() if name])
    yield f"features: {found['features']}"
    yield from indented([f"{name!r}: {_range(**each)}" for name, each in found["ranges"].items()])
    yield f"left out: {len(found['left_out'])}"
    yield from indented([f"{name!r}: {why}" for name, why in found["left_out"].items()])
    if "classes" in found:
        yield f"classes: {found['classes']}"
        yield from indented([f"{name!r}: {count}" for name, count in found["labels"].items()])
    yield from (f"note: {note}" for note in found["notes"])


def _range(missing: int, min: float | None, max: float | None, words: Sequence[str] = ()) -> str:
    if min is None:
        return ", ".join(map(repr, words)) or "no values"
    return f"{min:.6g} to {max:.6g}" + (f", {missing} missing" if missing else "")
