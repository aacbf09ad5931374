"""The `model` commands, which look after the models on a cluster."""

import reprlib
import sys
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from siameseduo.cli import flags
from siameseduo.cli.gathering import with_settings
from siameseduo.cli.output import columns, say, shown
from siameseduo.cli.remote import person
from siameseduo.errors import InputError

if TYPE_CHECKING:
    from siameseduo.kafka.models.control import Models
    from siameseduo.settings import Settings

ModelName = Annotated[str, typer.Argument(metavar="NAME")]
Output = Annotated[Path, typer.Option("--output", help="The file to write.")]
Actor = Annotated[
    str | None,
    typer.Option("--as", metavar="NAME", help="Who runs this.  [default: your user name]"),
]
_APART = ("blind", "warming_up", "unmatched")
commands = typer.Typer(help="Look after models; safe while workers run.", rich_markup_mode=None)


def register(app: typer.Typer) -> None:
    app.add_typer(commands, name="model")


def models_of(settings: "Settings", actor: str | None = None) -> "Models":
    from siameseduo.kafka.models.control import Models

    with suppress(InputError):
        actor = person(actor)
    return Models(settings, actor)


def prepare_topics(settings: "Settings") -> None:
    """For a command that may come before any worker has run."""
    from siameseduo.kafka.cluster.clients import connect
    from siameseduo.kafka.cluster.topics import create_topics

    if settings.create_topics:
        create_topics(connect(settings), settings)


def skipped_lines(skipped: dict[str, str]) -> list[str]:
    return [f"kept but not learned: {id!r}: {cause}" for id, cause in skipped.items()]


@commands.command("list")
@with_settings
def list_(settings: "Settings", as_json: flags.Json = False) -> None:
    """List the models."""
    models = models_of(settings).summaries()
    keys = ["name", "method", "version", "readings", "labels", "open_queries"]
    lines = columns(keys, [[model[key] for key in keys] for model in models])
    say(as_json, {"models": models}, *lines if models else ["no models yet"])


@commands.command()
@with_settings
def show(settings: "Settings", model: ModelName, as_json: flags.Json = False) -> None:
    """Show a model's schema, classes, budget and counts, and why it is blind if it is."""
    facts = models_of(settings).summary(model)
    lines = [f"{key:15}{shown(value)}" for key, value in facts.items() if key not in _APART]
    lines += [f"{'blind':15}{shown(each['text'])}" for each in facts["blind"]]
    lines += [f"{'unmatched':15}{shown(text)}" for text in facts["unmatched"]]
    warming = facts["warming_up"]
    lines += [f"{'warming up':15}{shown(name)} until {at}" for name, at in warming["until"].items()]
    if more := warming["sources"] - len(warming["until"]):
        lines.append(f"{'warming up':15}{more} more sources, which will be warm sooner")
    say(as_json, facts, *lines)


@commands.command()
@with_settings
def export(
    settings: "Settings", model: ModelName, output: Output, as_json: flags.Json = False
) -> None:
    """Back a model up: its examples, and all that it has learned of its sources."""
    models_of(settings).export(model, output)
    say(as_json, {"model": model, "output": str(output)}, f"wrote {output}")


@commands.command("import")
@with_settings
def import_(
    settings: "Settings",
    file: Path,
    model: Annotated[str | None, typer.Option(help="Its name, if not the file's own.")] = None,
    replace: Annotated[
        bool, typer.Option("--replace", help="Replace a model of that name.")
    ] = False,
    exact: Annotated[
        bool, typer.Option("--exact", help="Replace it, and withdraw what the file does not have.")
    ] = False,
    actor: Actor = None,
    as_json: flags.Json = False,
) -> None:
    """Put a model file on the cluster."""
    prepare_topics(settings)
    done = models_of(settings, actor).import_(file, model, replace, exact)
    fate = "were withdrawn" if exact else "stay, and a rebuild would learn them; see --exact"
    lines = [f"imported {shown(done.name)}"]
    if done.not_in_file:
        lines.append(f"{done.not_in_file} examples that the file does not have {fate}")
    if settings.for_model(done.name).detect is not False:
        lines += _warmth_lines(done.warm, done.cold)
    facts = {"model": done.name, "withdrawn" if exact else "not_in_file": done.not_in_file}
    say(as_json, facts | {"warm": len(done.warm), "warming_up": done.cold}, *lines)


def _warmth_lines(warm: list[str], cold: list[str]) -> list[str]:
    blind = "raise no anomaly until they have warmed up; `siameseduo teach HISTORY` skips the wait"
    if not warm:
        return [f"blind for now: the file has no warm source, and sources {blind}"]
    lines = [f"{len(warm)} sources are warm, and are watched from their next reading"]
    return lines + [f"{len(cold)} are not, and {blind}: {reprlib.repr(cold)}"] * bool(cold)


@commands.command()
@with_settings
def examples(
    settings: "Settings", model: ModelName, output: Output, as_json: flags.Json = False
) -> None:
    """Write every label kept as a CSV file, which `teach` reads."""
    from siameseduo.signals.fields import DROPPED
    from siameseduo.tables.examples import write_examples

    models = models_of(settings)
    kept = [example for example in models.examples(model) if example.label is not None]
    dropped = []
    try:
        dropped = [
            name for name, why in models.summary(model)["left_out"].items() if why == DROPPED
        ]
    except InputError:
        if not kept:
            raise
    write_examples(output, kept, dropped)
    say(as_json, {"model": model, "examples": len(kept)}, f"wrote {len(kept)} examples to {output}")


@commands.command()
@with_settings
def rebuild(
    settings: "Settings",
    model: ModelName,
    method: flags.Method = None,
    rename: Annotated[
        list[str] | None, typer.Option(metavar="OLD=NEW", help="Rename a class, or merge it.")
    ] = None,
    add_feature: Annotated[list[str] | None, typer.Option(help="Take in a new field.")] = None,
    unseen: Annotated[
        bool, typer.Option("--unseen", help="Add it though no reading has it yet.")
    ] = False,
    drop_feature: Annotated[list[str] | None, typer.Option(help="Leave a field out.")] = None,
    actor: Actor = None,
    as_json: flags.Json = False,
) -> None:
    """Train a model afresh from its kept examples."""
    from siameseduo.kafka.models.revisions import Revisions

    renames = {}
    for pair in rename or ():
        old, _, new = map(str.strip, pair.partition("="))
        if not (old and new):
            raise InputError(f"--rename {pair!r} is not OLD=NEW")
        renames[old] = new
    revisions = Revisions(models_of(settings, actor).store, model)
    done = revisions.rebuild(method, renames, add_feature or (), drop_feature or (), unseen)
    lines = [f"rebuilt {shown(model)} from {done.learned} examples", *skipped_lines(done.skipped)]
    say(as_json, {"model": model, "examples": done.learned, "skipped": done.skipped}, *lines)


@commands.command()
@with_settings
def reset(
    settings: "Settings", model: ModelName, actor: Actor = None, as_json: flags.Json = False
) -> None:
    """Start a model again from nothing. Its examples are kept, for `rebuild`."""
    models_of(settings, actor).reset(model)
    say(as_json, {"model": model}, f"reset {shown(model)}; its examples are kept")


@commands.command()
@with_settings
def overhaul(
    settings: "Settings",
    model: ModelName,
    source: str,
    actor: Actor = None,
    as_json: flags.Json = False,
) -> None:
    """Close a source's events, and learn its baseline and what is usual for it anew."""
    models_of(settings, actor).overhaul(model, source)
    say(as_json, {"model": model, "source": source}, f"source {shown(source)} starts afresh")


@commands.command()
@with_settings
def delete(
    settings: "Settings",
    model: ModelName,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask first.")] = False,
    actor: Actor = None,
    as_json: flags.Json = False,
) -> None:
    """Delete a model and all its labels, for good."""
    models = models_of(settings, actor)
    models.summary(model)
    if not yes:
        count = len(models.examples(model))
        print(f"Delete {model!r} and its {count} labels for good? [y/N] ", end="", file=sys.stderr)
        if sys.stdin.readline().strip().lower() not in ("y", "yes"):
            raise InputError("nothing was deleted: answer y, or give --yes")
    models.delete(model)
    say(as_json, {"model": model}, f"deleted {shown(model)}")
