"""The `siameseduo` command.

Command modules import what they need inside each command, so that `--help` is quick.
"""

import io
import os
import sys
from importlib import import_module
from importlib.metadata import entry_points, version
from typing import Annotated

import typer

from siameseduo.errors import BrokerError, InputError, UnavailableError

_COMMANDS = (
    "init",
    "worker",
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


def _print_version(asked: bool) -> None:
    if asked:
        print("siameseduo", version("siameseduo-stream"))
        raise typer.Exit


_VERSION = typer.Option("--version", callback=_print_version, help="Show the version and exit.")


def _shared_flags(_: Annotated[bool, _VERSION] = False) -> None:
    pass


def build() -> typer.Typer:
    app = typer.Typer(
        help="Watch sensor readings on Kafka, and keep learning from very few labels.",
        callback=_shared_flags,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    for module in _COMMANDS:
        import_module(f"{__name__}.{module}").register(app)
    for plugin in entry_points(group="siameseduo.commands"):
        plugin.load()(app)
    return app


def main() -> None:
    """A user's mistake exits 2 with one line that names the cause."""
    # The matrices are small: more threads would only spin.
    os.environ.setdefault("OMP_NUM_THREADS", "1")
    if isinstance(sys.stdout, io.TextIOWrapper):  # a name may not fit the locale
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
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
            cause = error.format_message()
        else:
            raise
    print("siameseduo:", " ".join(cause.split()), file=sys.stderr)
    sys.exit(2)
