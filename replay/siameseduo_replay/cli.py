"""The commands that this package adds to `siameseduo`."""

import typer


def register(app: typer.Typer) -> None:
    """Called through the `siameseduo.commands` entry point."""
