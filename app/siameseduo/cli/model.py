"""`model`: look after the models on a cluster."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from siameseduo.cli import flags
from siameseduo.cli.gathering import with_settings
from siameseduo.cli.output import columns, say, shown
from siameseduo.errors import InputError

if TYPE_CHECKING:
    from siameseduo.kafka.models import Models
    from siameseduo.settings import Settings

ModelName = Annotated[str, typer.Argument(metavar="NAME")]
Output = Annotated[Path, typer.Option("--output", help="The file to write.")]
_APART = ("blind", "warming_up")
commands = typer.Typer(help="Look after models; safe while workers run.", rich_markup_mode=None)


def register(app: typer.Typer) -> None:
    app.add_typer(commands, name="model")


def _models(settings: "Settings") -> "Models":
    from siameseduo.kafka.models import Models

    return Models(settings)


@commands.command("list")
@with_settings
def list_(settings: "Settings", as_json: flags.Json = False) -> None:
    """List the models."""
    models = _models(settings).summaries()
    keys = ["name", "method", "version", "readings", "labels", "open_queries"]
    lines = columns(keys, [[model[key] for key in keys] for model in models])
    say(as_json, {"models": models}, *lines if models else ["no models yet"])


@commands.command()
@with_settings
def show(settings: "Settings", model: ModelName, as_json: flags.Json = False) -> None:
    """Show a model's schema, classes, budget and counts, and why it is blind if it is."""
    facts = _models(settings).summary(model)
    lines = [f"{key:15}{shown(value)}" for key, value in facts.items() if key not in _APART]
    lines += [f"{'blind':15}{shown(each['text'])}" for each in facts["blind"]]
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
    """Write a model and its examples to a file, which ActiveLearner.load opens too."""
    _models(settings).export(model, output)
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
    as_json: flags.Json = False,
) -> None:
    """Put a model file on the cluster."""
    imported = _models(settings).import_(file, model, replace)
    say(as_json, {"model": imported}, f"imported {shown(imported)}")


@commands.command()
@with_settings
def examples(
    settings: "Settings", model: ModelName, output: Output, as_json: flags.Json = False
) -> None:
    """Write every label kept as a CSV file, which `teach` reads."""
    from siameseduo.tables.examples import write_examples

    models = _models(settings)
    kept = [example for example in models.examples(model) if example.label is not None]
    if not kept:
        models.summary(model)  # says so if there is no such model
    write_examples(output, kept)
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
    as_json: flags.Json = False,
) -> None:
    """Train a model afresh from its kept examples."""
    renames = {}
    for pair in rename or ():
        old, _, new = map(str.strip, pair.partition("="))
        if not (old and new):
            raise InputError(f"--rename {pair!r} is not OLD=NEW")
        renames[old] = new
    learned, skipped = _models(settings).rebuild(model, method, renames, add_feature or ())
    lines = [f"rebuilt {shown(model)} from {learned} examples"]
    lines += [f"kept but not learned: {id!r}: {cause}" for id, cause in skipped.items()]
    say(as_json, {"model": model, "examples": learned, "skipped": skipped}, *lines)


@commands.command()
@with_settings
def reset(settings: "Settings", model: ModelName, as_json: flags.Json = False) -> None:
    """Start a model again from nothing. Its examples are kept, for `rebuild`."""
    _models(settings).reset(model)
    say(as_json, {"model": model}, f"reset {shown(model)}; its examples are kept")


@commands.command()
@with_settings
def overhaul(
    settings: "Settings", model: ModelName, source: str, as_json: flags.Json = False
) -> None:
    """Close a source's events, and learn its baseline and what is usual for it anew."""
    _models(settings).overhaul(model, source)
    say(as_json, {"model": model, "source": source}, f"source {shown(source)} starts afresh")


@commands.command()
@with_settings
def delete(
    settings: "Settings",
    model: ModelName,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask first.")] = False,
    as_json: flags.Json = False,
) -> None:
    """Delete a model and all its labels, for good."""
    models = _models(settings)
    models.summary(model)
    if not yes:
        count = len(models.examples(model))
        print(f"Delete {model!r} and its {count} labels for good? [y/N] ", end="", file=sys.stderr)
        if sys.stdin.readline().strip().lower() not in ("y", "yes"):
            raise InputError("nothing was deleted: answer y, or give --yes")
    models.delete(model)
    say(as_json, {"model": model}, f"deleted {shown(model)}")
