"""`teach`."""

import json
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from siameseduo.cli import flags
from siameseduo.cli.table_flags import with_table_flags

if TYPE_CHECKING:
    from siameseduo.messages.tables import TableOptions


def register(app: typer.Typer) -> None:
    app.command()(teach)


@with_table_flags
def teach(
    table_options: "TableOptions",
    file: Annotated[Path, typer.Argument(help="Readings with a column of labels.")],
    broker: flags.Broker = None,
    model: flags.Model = "default",
    config: flags.Config = None,
    name: flags.Name = None,
    as_json: flags.Json = False,
) -> None:
    """Send a file's labelled rows to a model as examples. Doing so twice adds nothing."""
    import orjson

    from siameseduo.kafka.clients import connect
    from siameseduo.kafka.input import stored_schemas
    from siameseduo.kafka.sending import Outgoing, send_all
    from siameseduo.kafka.topics import create_topics
    from siameseduo.messages.names import name_text
    from siameseduo.messages.records import checked
    from siameseduo.messages.tables.files import naming
    from siameseduo.model.teaching import labels_from_file
    from siameseduo.settings import load_settings

    settings, model = load_settings(config, broker=broker, name=name), name_text(model, "model")
    with naming(file):
        file.stat()  # a mistyped name should not wait for the broker
    admin = connect(settings)
    schema = stored_schemas(admin, settings).get(model)
    labels = labels_from_file(file, table_options, model, settings.for_model(model), schema)
    values = [checked(orjson.dumps(label)) for label in labels]
    if settings.create_topics:
        create_topics(admin, settings)
    send_all(settings, (Outgoing(settings.topics.labels, model.encode(), each) for each in values))

    counts = Counter(label["label"] for label in labels)
    if as_json:
        print(json.dumps({"model": model, "examples": len(labels), "labels": counts}))
    else:
        print(f"sent {len(labels)} examples of {len(counts)} classes to model {model!r}")
