"""The commands that run a worker and prepare its cluster: `worker`, `topics create`, `check`."""

import gc
from typing import TYPE_CHECKING, Annotated, Any

import typer

from siameseduo.cli import flags
from siameseduo.cli.gathering import with_settings
from siameseduo.cli.output import say
from siameseduo.errors import BrokerError

if TYPE_CHECKING:
    from siameseduo.settings import Settings


def register(app: typer.Typer) -> None:
    app.command()(worker)
    app.command()(check)
    topics = typer.Typer(help="Manage the deployment's topics.", rich_markup_mode=None)
    topics.command()(create)
    app.add_typer(topics, name="topics")


def worker(
    broker: flags.Broker = None,
    web: Annotated[
        str | None, typer.Option(metavar="HOST:PORT", help="Port 0 picks a free one.")
    ] = None,
    config: flags.Config = None,
    name: flags.Name = None,
    method: flags.Method = None,
    budget: flags.Budget = None,
    seed: flags.Seed = None,
    engine: flags.Engine = None,
    device: flags.Device = None,
    detect: flags.Detect = None,
    alarms_per_day: flags.AlarmsPerDay = None,
    normal: flags.Normal = None,
    questions_per_day: flags.QuestionsPerDay = None,
    start_from: Annotated[
        str | None,
        typer.Option(help="earliest or latest: whether a first start reads old readings."),
    ] = None,
    log_format: Annotated[str | None, typer.Option(help="text or json.")] = None,
) -> None:
    """Score readings, ask for labels and learn from them, until stopped."""
    given: dict[str, Any] = dict(locals()) | {"normal": normal or None}
    gc.disable()  # imports make no garbage worth looking for; `run_worker` turns it on again
    from siameseduo.kafka.cluster.clients import as_broker_error
    from siameseduo.settings import load_settings
    from siameseduo.worker.health.logs import set_up_logs
    from siameseduo.worker.run import run_worker

    settings = load_settings(**given)
    set_up_logs(settings.log_format, settings.log_level)
    with as_broker_error("use Kafka"):
        run_worker(settings)


def create(
    broker: flags.Broker = None,
    config: flags.Config = None,
    name: flags.Name = None,
    partitions: Annotated[int | None, typer.Option(help="For each new topic.")] = None,
    as_json: flags.Json = False,
) -> None:
    """Create the topics that are missing."""
    from siameseduo.kafka.cluster.clients import as_broker_error, connect
    from siameseduo.kafka.cluster.topics import create_topics, topic_problems
    from siameseduo.settings import load_settings

    settings = load_settings(config, broker=broker, name=name, partitions=partitions)
    admin = connect(settings)
    warnings: list[str] = []
    with as_broker_error("create the topics"):
        created = create_topics(admin, settings, warnings.append)
        problems = topic_problems(admin, settings)
    if fatal := [problem.text for problem in problems if problem.fatal]:
        raise BrokerError("; ".join(fatal))
    warnings += [problem.text for problem in problems]
    lines = [f"created {topic}" for topic in created] or ["every topic exists"]
    lines += [f"warning: {text}" for text in warnings]
    say(as_json, {"created": created, "warnings": warnings}, *lines)


@with_settings
def check(settings: "Settings", as_json: flags.Json = False) -> None:
    """Check the connection, rights and topics, changing nothing. Exits 2 if a worker would fail."""
    from siameseduo.kafka.cluster.clients import as_broker_error
    from siameseduo.worker.preflight import findings

    with as_broker_error("check the cluster"):
        found = findings(settings)
    failures = [finding.text for finding in found if finding.level == "failed"]
    facts = {"ok": not failures, "findings": [vars(finding) for finding in found]}
    say(as_json, facts, *(f"{finding.level:8}{finding.text}" for finding in found))
    if failures:
        raise BrokerError(failures[0])
