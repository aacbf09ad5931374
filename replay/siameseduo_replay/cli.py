"""The commands that this package adds to `siameseduo`."""

import typer

from siameseduo.cli.table_flags import with_table_flags
from siameseduo_replay.commands.backtest import backtest
from siameseduo_replay.commands.demo import demo
from siameseduo_replay.commands.evaluate import compare, evaluate, replay
from siameseduo_replay.commands.flags import with_flag_groups
from siameseduo_replay.commands.report import report
from siameseduo_replay.commands.reproduce import reproduce


def register(app: typer.Typer) -> None:
    """Called through the `siameseduo.commands` entry point."""
    for command in (demo, backtest, replay, evaluate, compare):
        app.command()(with_table_flags(with_flag_groups(command)))
    app.command()(report)
    app.command()(reproduce)
