"""`model`: look after the models on a cluster."""

import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from siameseduo.cli import flags
from siameseduo.errors import InputError

if TYPE_CHECKING:
    from siameseduo.kafka.models import Models

ModelName = Annotated[str, typer.Argument(metavar="NAME")]
Output = Annotated[Path, typer.Option("--output", help="The file to write.")]
commands = typer.Typer(help="Look after models; safe while workers run.", rich_markup_mode=None)


def register(app: typer.Typer) -> None:
    app.add_typer(commands, name="model")


def _models(config: Path | None, broker: str | None, name: str | None) -> "Models":
    from siameseduo.kafka.models import Models
    from siameseduo.settings import load_settings

    return Models(load_settings(config, broker=broker, name=name))


def _say(as_json: bool, facts: dict[str, Any], text: str) -> None:
    print(json.dumps(facts) if as_json else text)


def _shown(value: object) -> str:
    """Control characters in a name must not reach the terminal."""
    plain = isinstance(value, str) and value.isprintable()
    return str(value) if plain else json.dumps(value, ensure_ascii=False)


@commands.command("list")
def list_(
    broker: flags.Broker = None,
    config: flags.Config = None,
    name: flags.Name = None,
    as_json: flags.Json = False,
) -> None:
    """List the models."""
    models = _models(config, broker, name).summaries()
    columns = ["name", "method", "version", "readings", "labels", "open_queries"]
    rows = [columns, *([_shown(model[column]) for column in columns] for model in models)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    table = "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
    _say(as_json, {"models": models}, table if models else "no models yet")


@commands.command()
def show(
    model: ModelName,
    broker: flags.Broker = None,
    config: flags.Config = None,
    name: flags.Name = None,
    as_json: flags.Json = False,
) -> None:
    """Show a model's schema, classes, budget and counts."""
    facts = _models(config, broker, name).summary(model)
    _say(as_json, facts, "\n".join(f"{key:15}{_shown(value)}" for key, value in facts.items()))


@commands.command()
def export(
    model: ModelName,
    output: Output,
    broker: flags.Broker = None,
    config: flags.Config = None,
    name: flags.Name = None,
    as_json: flags.Json = False,
) -> None:
    """Write a model and its examples to a file, which ActiveLearner.load opens too."""
    _models(config, broker, name).export(model, output)
    _say(as_json, {"model": model, "output": str(output)}, f"wrote {output}")


@commands.command("import")
def import_(
    file: Path,
    model: Annotated[str | None, typer.Option(help="Its name, if not the file's own.")] = None,
    replace: Annotated[
        bool, typer.Option("--replace", help="Replace a model of that name.")
    ] = False,
    broker: flags.Broker = None,
    config: flags.Config = None,
    name: flags.Name = None,
    as_json: flags.Json = False,
) -> None:
    """Put a model file on the cluster."""
    imported = _models(config, broker, name).import_(file, model, replace)
    _say(as_json, {"model": imported}, f"imported {_shown(imported)}")


@commands.command()
def examples(
    model: ModelName,
    output: Output,
    broker: flags.Broker = None,
    config: flags.Config = None,
    name: flags.Name = None,
    as_json: flags.Json = False,
) -> None:
    """Write every label kept as a CSV file, which `teach` reads."""
    from siameseduo.messages.examples import write_examples

    models = _models(config, broker, name)
    kept = [example for example in models.examples(model) if example.label is not None]
    if not kept:
        models.summary(model)  # says so if there is no such model
    write_examples(output, kept)
    _say(
        as_json, {"model": model, "examples": len(kept)}, f"wrote {len(kept)} examples to {output}"
    )


@commands.command()
def rebuild(
    model: ModelName,
    method: flags.Method = None,
    rename: Annotated[
        list[str] | None, typer.Option(metavar="OLD=NEW", help="Rename a class, or merge it.")
    ] = None,
    add_feature: Annotated[list[str] | None, typer.Option(help="Take in a new field.")] = None,
    broker: flags.Broker = None,
    config: flags.Config = None,
    name: flags.Name = None,
    as_json: flags.Json = False,
) -> None:
    """Train a model afresh from its kept examples."""
    renames = {}
    for pair in rename or ():
        old, _, new = map(str.strip, pair.partition("="))
        if not (old and new):
            raise InputError(f"--rename {pair!r} is not OLD=NEW")
        renames[old] = new
    learned, skipped = _models(config, broker, name).rebuild(
        model, method, renames, add_feature or ()
    )
    lines = [f"rebuilt {_shown(model)} from {learned} examples"]
    lines += [f"kept but not learned: {id!r}: {cause}" for id, cause in skipped.items()]
    _say(as_json, {"model": model, "examples": learned, "skipped": skipped}, "\n".join(lines))


@commands.command()
def reset(
    model: ModelName,
    broker: flags.Broker = None,
    config: flags.Config = None,
    name: flags.Name = None,
    as_json: flags.Json = False,
) -> None:
    """Start a model again from nothing. Its examples are kept, for `rebuild`."""
    _models(config, broker, name).reset(model)
    _say(as_json, {"model": model}, f"reset {_shown(model)}; its examples are kept")


@commands.command()
def overhaul(
    model: ModelName,
    source: str,
    broker: flags.Broker = None,
    config: flags.Config = None,
    name: flags.Name = None,
    as_json: flags.Json = False,
) -> None:
    """Close a source's events, and let its next readings set a new baseline."""
    _models(config, broker, name).overhaul(model, source)
    _say(as_json, {"model": model, "source": source}, f"source {_shown(source)} starts afresh")


@commands.command()
def delete(
    model: ModelName,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask first.")] = False,
    broker: flags.Broker = None,
    config: flags.Config = None,
    name: flags.Name = None,
    as_json: flags.Json = False,
) -> None:
    """Delete a model and all its labels, for good."""
    models = _models(config, broker, name)
    models.summary(model)
    if not yes:
        count = len(models.examples(model))
        print(f"Delete {model!r} and its {count} labels for good? [y/N] ", end="", file=sys.stderr)
        if sys.stdin.readline().strip().lower() not in ("y", "yes"):
            raise InputError("nothing was deleted: answer y, or give --yes")
    models.delete(model)
    _say(as_json, {"model": model}, f"deleted {_shown(model)}")
