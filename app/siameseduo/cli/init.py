"""`init`: writes a worker's settings from a sample of its input."""

import json
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from siameseduo.cli import flags
from siameseduo.cli.output import indented, say, without_warnings
from siameseduo.cli.table_flags import as_flags, with_table_flags
from siameseduo.errors import InputError

if TYPE_CHECKING:
    from siameseduo.setup.proposing.proposal import Proposal
    from siameseduo.tables import TableOptions


def register(app: typer.Typer) -> None:
    app.command()(init)


@with_table_flags
@without_warnings()
def init(
    table_options: "TableOptions",
    target: Annotated[
        str | None,
        typer.Argument(metavar="[TOPIC|FILE]", help="By default, the topics that a worker reads."),
    ] = None,
    output: Annotated[
        Path, typer.Option(metavar="FILE", help="Where to write the settings.")
    ] = Path("siameseduo.toml"),
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace that file.")] = False,
    registry: Annotated[str | None, typer.Option(metavar="URL", help="Schema Registry's.")] = None,
    messages: Annotated[int, typer.Option(min=1, help="How many of the newest to take.")] = 20_000,
    broker: flags.Broker = None,
    config: flags.Config = None,
    name: flags.Name = None,
    as_json: flags.Json = False,
) -> None:
    """Write settings for a topic, from a sample of it or from a file of the same readings.

    What --config sets is kept. In messages, a COLUMN is a field's path.
    """
    from siameseduo.names import SEPARATE
    from siameseduo.settings import load_settings
    from siameseduo.setup.proposing.proposal import Choice, Proposal

    if output.exists() and not overwrite:
        raise InputError(f"{output} exists; give another --output, or --overwrite")
    told = {"registry": {"url": registry}} if registry else None
    proposal = Proposal(load_settings(config, broker=broker, name=name, input=told))
    given = {"broker": Choice(broker, "Kafka's address"), "name": Choice(name, "of the deployment")}
    proposal.top |= {setting: choice for setting, choice in given.items() if choice.value}
    is_file = target and (Path(target).exists() or "/" in target)
    if target and is_file:
        report, commands = _from_file(proposal, Path(target), table_options)
    else:
        report, commands = _from_topic(proposal, target, table_options, messages), []
    if registry:
        proposal.input["registry"] = Choice({"url": registry}, "")
    notes = (note for found in report["models"].values() for note in found["notes"])
    proposal.doubts += [note for note in notes if note.endswith(SEPARATE)]
    try:
        output.write_text(
            proposal.toml(config.read_text("utf-8-sig") if config else ""), "utf-8", "replace"
        )
    except OSError as error:
        raise InputError(f"cannot write {output}: {error.strerror}") from error
    lines = [
        shlex.join(["siameseduo", *each, "--config", str(output)])
        for each in (*commands, ["worker"])
    ]
    chosen = {setting: choice.value for setting, choice in (proposal.top | proposal.input).items()}
    facts = {"output": str(output), "chosen": chosen, "unsure": proposal.doubts, "sample": report}
    said = f"wrote {output}", *_summary(proposal, report), "next:", *indented(lines)
    say(as_json, facts | {"left_out": proposal.left_out, "next": lines}, *said)


def _from_topic(
    proposal: "Proposal", topic: str | None, options: "TableOptions", count: int
) -> dict[str, Any]:
    from siameseduo.kafka.cluster.clients import connect
    from siameseduo.kafka.readings.newest import newest_records, topics_to_sample
    from siameseduo.setup.proposing.proposal import Choice
    from siameseduo.setup.proposing.samples import from_records

    topics = topics_to_sample(connect(settings := proposal.given), settings, topic)
    if topic:
        proposal.input["topics"] = Choice(topics, "to read")
    return from_records(
        proposal, newest_records(settings, topics, count, whole=True), options, topics[0]
    )


def _from_file(
    proposal: "Proposal", path: Path, options: "TableOptions"
) -> tuple[dict[str, Any], list[list[str]]]:
    from siameseduo.setup.inspection import inspect_table
    from siameseduo.setup.proposing.samples import from_records, from_table, read_with_sources
    from siameseduo.tables.files import naming, read_messages

    if not (proposal.given.input.topics or proposal.given.input.pattern):
        proposal.doubts.append("name your topic in `topics`, under [input]")
        proposal.choose("topics", [proposal.given.topics.readings], "to read")
    with naming(path):
        if (records := read_messages(path, options)) is not None:
            return from_records(proposal, records, options, path.name.partition(".")[0]), []
    table, options = read_with_sources(path, options)
    from_table(proposal, table, options)
    proposal.doubts.append("[input] is for messages whose fields are named as these columns are")
    report = inspect_table(table, proposal.model_settings("default"))
    warm_up = ["teach", str(path), *as_flags(options)]
    return {"models": {"default": report}}, [warm_up] if report["from"] else []


def _summary(proposal: "Proposal", report: dict[str, Any]) -> Iterator[str]:
    for model, found in report["models"].items():
        counts = ", ".join(f"{what}: {found[what]}" for what in ("rows", "features", "sources"))
        yield f"model {model!r}, in the sample: {counts}"
        yield f"  {_brief(list(found['ranges']))}"
    yield "chose:"
    choices = (proposal.top | proposal.input).items()
    yield from indented([f"{setting} = {_brief(choice.value)}" for setting, choice in choices])
    if proposal.left_out:
        yield f"left out: {len(proposal.left_out)}"
        yield from indented([f"{name!r}: {why}" for name, why in proposal.left_out.items()][:10])
    if proposal.doubts:
        yield "unsure:"
        yield from indented(proposal.doubts)


def _brief(value: Any) -> str:
    if isinstance(value, list) and len(value) > 8:
        return f"{_brief(value[:8])} and {len(value) - 8} more"
    return json.dumps(value, ensure_ascii=False)
