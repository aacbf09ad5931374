"""The `siameseduo` command.

Command modules import what they need inside each command, so that `--help` is quick.
"""

import io
import os
import sys
from importlib import import_module
from importlib.metadata import entry_points
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from siameseduo import __version__
from siameseduo.errors import BrokerError, InputError, UnavailableError
from siameseduo.extras import explaining_missing_extras

_MODULES = (
    "init",
    "worker",
    "problems",
    "events",
    "sources",
    "notify",
    "model",
    "history",
    "shadow",
    "teach",
    "inspect",
    "dead_letters",
)
_SECTIONS = {
    "Get started": ("demo", "backtest", "init", "inspect", "check", "worker"),
    "On call": ("problems", "events", "sources", "report", "notify"),
    "Look after a deployment": ("model", "teach", "dead-letters", "topics"),
    "Try methods, and repeat the papers": ("evaluate", "compare", "replay", "reproduce"),
}


class _GroupedHelp(TyperGroup):
    """Lists the commands in sections, with what an operator needs first."""

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        left, width = dict(self.commands), max(map(len, self.commands))
        for title, names in (_SECTIONS | {"Other commands": tuple(left)}).items():
            rows = [
                (name.ljust(width), left.pop(name).get_short_help_str(limit=200))
                for name in names
                if name in left
            ]
            if rows:
                with formatter.section(title):
                    formatter.write_dl(rows)


def _print_version(asked: bool) -> None:
    if asked:
        print("siameseduo", __version__)
        raise typer.Exit


_VERSION = typer.Option("--version", callback=_print_version, help="Show the version and exit.")


def _shared_flags(_: Annotated[bool, _VERSION] = False) -> None:
    pass


def build() -> typer.Typer:
    """Gather the commands of this package, and those that other packages register."""
    app = typer.Typer(
        help="Watch sensor readings and machine metrics on Kafka, and learn from very few labels.",
        cls=_GroupedHelp,
        callback=_shared_flags,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    for module in _MODULES:
        import_module(f"{__name__}.{module}").register(app)
    for plugin in entry_points(group="siameseduo.commands"):
        plugin.load()(app)
    return app


def main() -> None:
    """Run the command line. A user's mistake exits 2, with one line that names the cause."""
    # The matrices are small: more threads would only spin.
    os.environ.setdefault("OMP_NUM_THREADS", "1")
    if isinstance(sys.stdout, io.TextIOWrapper):  # a name may not fit the locale
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with explaining_missing_extras():
            sys.exit(build()(sys.argv[1:] or ["--help"], "siameseduo", standalone_mode=False))
    except (InputError, BrokerError, UnavailableError) as error:
        cause = str(error)
    except typer.Abort:
        sys.exit(130)
    except Exception as error:
        from confluent_kafka import KafkaException

        if isinstance(error, KafkaException):
            cause = f"Kafka failed: {error.args[0].str()}"
        elif hasattr(error, "format_message"):  # typer does not export its usage errors' base
            cause = error.format_message().replace("Value error, ", "", 1)
        else:
            raise
    print("siameseduo:", " ".join(cause.split()), file=sys.stderr)
    sys.exit(2)
