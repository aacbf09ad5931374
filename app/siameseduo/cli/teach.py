"""`teach`: sends a file's labels or work orders to a model, and warms its sources up."""

import logging
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from siameseduo.cli import flags, warming
from siameseduo.cli.gathering import with_settings
from siameseduo.cli.model import models_of, prepare_topics
from siameseduo.cli.output import say, warning_once
from siameseduo.cli.past_flags import PastFlags, is_file, with_past_flags
from siameseduo.cli.table_flags import with_table_flags
from siameseduo.errors import InputError

if TYPE_CHECKING:
    from siameseduo.settings import Settings
    from siameseduo.settings.model import ModelSettings
    from siameseduo.setup.history import History
    from siameseduo.setup.ranges import TeachingPlan
    from siameseduo.tables import TableOptions

log = logging.getLogger(__name__)

Ranges = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="Work orders, with columns source, from, to and label."),
]
RangesTimeFormat = Annotated[
    str | None, typer.Option(metavar="FORMAT", help="If the ranges' is not --time-format.")
]
Otherwise = Annotated[
    str | None, typer.Option(metavar="CLASS", help="The class of readings that no range covers.")
]


def register(app: typer.Typer) -> None:
    app.command()(teach)


@with_table_flags
@with_settings
@with_past_flags
@warning_once("siameseduo.tables.columns")
def teach(
    settings: "Settings",
    table_options: "TableOptions",
    past_flags: PastFlags,
    target: Annotated[
        str | None,
        typer.Argument(
            metavar="[FILE|TOPIC]", help="Readings with a column of labels, or a history."
        ),
    ] = None,
    ranges: Ranges = None,
    ranges_time_format: RangesTimeFormat = None,
    otherwise: Otherwise = None,
    by: Annotated[
        str | None, typer.Option(metavar="NAME", help="Who gave the labels, where no column says.")
    ] = None,
    withdraw: Annotated[
        bool, typer.Option("--withdraw", help="Take the ranges back, with their examples.")
    ] = False,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Also replace later corrections and withdrawals.")
    ] = False,
    model: flags.Model = "default",
    as_json: flags.Json = False,
) -> None:
    """Send labelled rows or work orders to a model. Doing so twice adds nothing.

    Labels that were corrected or withdrawn since they were taught stay as they are.
    A history also warms its sources up, and needs no labels. It may be a topic, or Prometheus.
    Without FILE, the readings of the ranges are found in Kafka.
    """
    from siameseduo.names import name_text
    from siameseduo.setup.laid_out import holds_messages
    from siameseduo.setup.work_orders import options_for_orders
    from siameseduo.tables.files import naming

    model = name_text(model, "model")
    signed = {"labelled_by": name_text(by, "--by")} if by else {}
    past_flags.span(target)
    if file := Path(target) if target and is_file(target) else None:
        with naming(file):
            file.stat()  # a mistyped name should not wait for the broker
    if otherwise and not (file and ranges):
        raise InputError("--otherwise needs both a history FILE and --ranges")
    if withdraw and (file or not ranges):
        raise InputError("--withdraw takes --ranges, and no FILE")
    is_stream = past_flags != PastFlags() or bool(target and not file)
    if is_stream and (ranges or table_options.label_column):
        raise InputError("a topic, Prometheus, --since and --until only warm up: give no labels")
    left: set[str] = set()
    if is_stream or (file and not ranges and holds_messages(file, table_options, settings.input)):
        result, text = warming.from_stream(settings, model, target, past_flags, table_options)
    elif ranges:
        options = options_for_orders(table_options, ranges_time_format, beside_history=bool(file))
        past = (file, table_options) if file else None
        plan, history = _plan(settings, model, (ranges, options), past, otherwise, withdraw)
        left = left if overwrite or withdraw else _changed_since(settings, model, plan.ranges)
        plan.ranges = [each for each in plan.ranges if each["id"] not in left]
        _send(settings, model, [*plan.baselines, *(signed | each for each in plan.ranges)])
        result, text = _outcome(model, plan, withdraw)
        if (
            file
            and history
            and (own := warming.model_settings(settings, model)).detect is not False
        ):
            facts, said = warming.from_table(settings, model, own, file, history)
            result, text = result | facts, f"{text}\n{said}"
    elif not file:
        raise InputError("give a FILE of readings, --ranges, or both; or a TOPIC, or --prometheus")
    elif labels := _labels(
        settings, model, own := warming.model_settings(settings, model), file, table_options
    ):
        left = left if overwrite else _changed_since(settings, model, labels)
        labels = [label for label in labels if label["id"] not in left]
        _send(settings, model, [signed | label for label in labels])
        counts = Counter(label["label"] for label in labels)
        result = {"model": model, "examples": len(labels), "labels": counts}
        text = f"sent {len(labels)} examples of {len(counts)} classes to model {model!r}"
    else:
        result, text = warming.from_table(settings, model, own, file, table_options)
    if left:
        result["changed_since"] = sorted(left)
        text += f"\nleft {len(left)} that were corrected or withdrawn since: see --overwrite"
    say(as_json, result, text)


def _changed_since(settings: "Settings", model: str, messages: list[dict[str, Any]]) -> set[str]:
    from siameseduo.kafka.cluster.clients import connect
    from siameseduo.kafka.state.stored import stored_schemas

    if model not in stored_schemas(connect(settings), settings):
        return set()
    return models_of(settings).changed_since(model, messages)


def _labels(
    settings: "Settings", model: str, own: "ModelSettings", file: Path, options: "TableOptions"
) -> list[dict[str, Any]]:
    from siameseduo.kafka.cluster.clients import connect
    from siameseduo.kafka.state.stored import stored_schemas
    from siameseduo.setup.labelled_rows import labels_from_file

    schema = stored_schemas(connect(settings), settings).get(model)
    return labels_from_file(file, options, model, own, schema)


def _plan(
    settings: "Settings",
    model: str,
    ranges: tuple[Path, "TableOptions"],
    file: tuple[Path, "TableOptions"] | None,
    otherwise: str | None,
    withdraw: bool,
) -> "tuple[TeachingPlan, History | None]":
    from siameseduo.kafka.cluster.clients import connect
    from siameseduo.kafka.readings.ranges import range_sample
    from siameseduo.kafka.state.stored import stored_ranges
    from siameseduo.names import class_name
    from siameseduo.setup.history import read_history
    from siameseduo.setup.ranges import Teacher
    from siameseduo.setup.work_orders import read_orders, respelt

    orders, own, admin = read_orders(*ranges), settings.for_model(model), connect(settings)
    teacher = Teacher(model, own, stored_ranges(admin, settings, model))
    orders = respelt(orders, teacher.sources)
    history = read_history(*file, orders, own, teacher.schema) if file else None
    if withdraw:
        plan = teacher.withdraw(orders)
    else:
        if history and otherwise:
            teacher.fill(history, class_name(otherwise))
        orders = history.orders if history else orders
        plan = teacher.teach(
            orders,
            history,
            lambda o: range_sample(
                admin, settings, model, o.source, o.start, o.end, teacher.schema
            ),
        )
    causes = [f"{ranges[0]}: {order.place}: {cause}" for order, cause in plan.skipped.items()]
    fatal = None if plan.ranges else causes.pop(0)
    for cause in causes:
        log.warning("%s", cause)
    if fatal:
        raise InputError(fatal)
    if file and own.normal and all(own.is_fault(o.label) for o in orders):
        log.warning("no range is normal, and events need one that is: see --otherwise")
    return plan, history


def _outcome(model: str, plan: "TeachingPlan", withdraw: bool) -> tuple[dict[str, Any], str]:
    count, examples = len(plan.ranges), sum(len(r.get("readings", ())) for r in plan.ranges)
    result = {
        "model": model,
        "ranges": count,
        "examples": examples,
        "baselines": len(plan.baselines),
        "labels": Counter(each["label"] for each in plan.ranges if each["label"]),
        "skipped": [{"line": order.line, "cause": why} for order, why in plan.skipped.items()],
    }
    text = f"sent {count} ranges, with {examples} examples, to model {model!r}"
    text = f"withdrew {count} ranges from model {model!r}" if withdraw else text
    return result, f"{text}; {len(plan.skipped)} left out" if plan.skipped else text


def _send(settings: "Settings", model: str, messages: list[dict[str, Any]]) -> None:
    """Under one key, so that they are learned in this order."""
    import orjson

    from siameseduo.kafka.cluster.sending import Outgoing, send_all
    from siameseduo.limits import LABEL_BYTES
    from siameseduo.messages.records import checked

    values = [checked(orjson.dumps(message), LABEL_BYTES) for message in messages]
    prepare_topics(settings)
    send_all(settings, (Outgoing(settings.topics.labels, model.encode(), each) for each in values))
