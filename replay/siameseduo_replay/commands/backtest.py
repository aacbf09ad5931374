"""`siameseduo backtest`."""

import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated
from urllib.parse import quote

from typer import Argument, Option

from siameseduo.cli import flags
from siameseduo.cli.output import indented
from siameseduo.cli.past_flags import PastFlags, with_past_flags
from siameseduo.errors import InputError
from siameseduo_replay.commands.flags import JudgeFlags

if TYPE_CHECKING:
    from siameseduo.messages.records import Reading
    from siameseduo.tables import TableOptions
    from siameseduo_replay.backtest.run import Backtest

_SETTINGS = "siameseduo.toml"


@with_past_flags
def backtest(
    target: Annotated[
        str | None,
        Argument(metavar="[FILE|TOPIC]", help="By default, the topics that a worker reads."),
    ] = None,
    *,
    past_flags: PastFlags,
    warm_up: Annotated[
        float, flags.duration_option("--warm-up", "Set apart each source's events in this time.")
    ] = 86_400.0,
    incidents: Annotated[
        Path | None,
        Option(
            "--incidents",
            "--ranges",
            metavar="FILE",
            help="Known incidents or work orders, with columns source, from and to.",
        ),
    ] = None,
    incidents_time_format: Annotated[
        str | None, Option(metavar="FORMAT", help="If the incidents' is not --time-format.")
    ] = None,
    judge_flags: JudgeFlags,
    output: Annotated[Path, Option(metavar="OUT.html", help="The page.")] = Path("backtest.html"),
    save: Annotated[
        Path | None,
        Option(metavar="FOLDER", help="Keep the settings and what was learned, for a worker."),
    ] = None,
    config: flags.Config = None,
    broker: flags.Broker = None,
    name: flags.Name = None,
    as_json: flags.Json = False,
    table_options: "TableOptions",
) -> None:
    """Show what would have paged, on a file, a topic or Prometheus's history.

    It needs no labels and no worker. It works out the settings as `init` does, or takes --config.
    """
    from siameseduo.past.inputs import Past
    from siameseduo.settings import load_settings
    from siameseduo.setup.proposing.proposal import Choice, Proposal
    from siameseduo.setup.work_orders import options_for_orders
    from siameseduo.times import time_zone
    from siameseduo_replay.backtest.page import BacktestReport
    from siameseduo_replay.backtest.run import Backtest
    from siameseduo_replay.datasets.incidents import read_incidents
    from siameseduo_replay.reports.terminal import check_writable, print_json

    start, end = past_flags.span(target)
    if not incidents:
        judge_flags.refuse()
    check_writable(output, Path(target) if target else None, incidents, config)
    if save and save.exists() and (save.is_file() or any(save.iterdir())):
        raise InputError(f"--save needs a new or empty folder, which {save} is not")
    layout, rules = (
        options_for_orders(table_options, incidents_time_format, True),
        judge_flags.rules(),
    )
    listed = read_incidents(incidents, layout) if incidents else None
    proposal = Proposal(load_settings(config, broker=broker, name=name))
    given = {"broker": Choice(broker, "Kafka's address"), "name": Choice(name, "of the deployment")}
    proposal.top |= {setting: choice for setting, choice in given.items() if choice.value}
    zone = time_zone(table_options.timezone or proposal.given.input.timezone or "UTC")

    test = Backtest(past := Past(proposal, table_options, not config, start, end), warm_up)
    with past_flags.reading(past, target) as (subject, parts):
        _play(test, parts)

    if listed is not None:
        test.judge(listed, rules)
    report = BacktestReport(test, zone)
    report.write(output, subject)
    commands = _save(save, test, config) if save else []
    if as_json:
        print_json(report.json() | {"output": str(output), "next": commands})
    else:
        report.print()
        print(f"wrote {output}", *(["next:", *indented(commands)] if save else []), sep="\n")


def _play(test: "Backtest", parts: "Iterator[list[Reading]]") -> None:
    from siameseduo_replay.reports.terminal import clock, progress_bar

    with progress_bar() as bar:
        task = bar.add_task("readings", total=None, status="")

        def advance(time: float) -> None:
            status = f"up to {clock(time)} UTC"
            bar.update(task, completed=test.readings, status=status)

        test.play(parts, advance)


def _save(folder: Path, test: "Backtest", config: Path | None) -> list[str]:
    """Gives the commands that start a warm worker from the folder."""
    from siameseduo_replay.reports.terminal import writing

    proposal, settings = test.past.proposal, config or folder / _SETTINGS
    files = {folder / f"{quote(model, safe='')}.model": one for model, one in test.learners.items()}
    with writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
        if not config:
            settings.write_text(proposal.toml(""), "utf-8", "replace")
        for path, learner in files.items():
            learner.save_warm_start(path)
    steps = [["model", "import", str(path)] for path in files]
    steps.append(["worker", "--start-from", "latest"])  # or it would page for the past
    return [shlex.join(["siameseduo", *step, "--config", str(settings)]) for step in steps]
