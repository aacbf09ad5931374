"""How the commands print results and progress, and check the files that they will write."""

import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

import orjson
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn
from rich.table import Table

from siameseduo.errors import InputError
from siameseduo.messages.outputs import Event

# Standard output is kept for results.
notices = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)
# Wide, so that no name or figure in a table is cut or folded.
results = Console(markup=False, highlight=False, emoji=False, width=10_000)


def progress_bar() -> Progress:
    return Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(bar_width=24),
        MofNCompleteColumn(),
        TimeElapsedColumn(),
        TextColumn("{task.fields[status]}", markup=False),
        console=notices,
        disable=not notices.is_terminal,
        redirect_stdout=False,
    )


def print_grid(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    table = Table(*header, box=None, pad_edge=False, show_header=any(header))
    for row in rows:
        table.add_row(*row)
    results.print(table)


def print_json(result: object) -> None:
    """In ASCII, so that it is JSON whatever the terminal's encoding."""
    print(json.dumps(orjson.loads(orjson.dumps(result, option=orjson.OPT_SERIALIZE_NUMPY))))


def clock(time: float) -> str:
    return f"{datetime.fromtimestamp(time, UTC):%Y-%m-%d %H:%M:%S}"


def event_text(event: Event) -> str:
    """Why an event closed, or else what it is and its strongest signals."""
    signals = "; ".join(signal.text() for signal in event.signals[:3]) or ", ".join(event.features)
    return event.reason or (f"{event.type}: {signals}" if signals else event.type)


def print_event(event: Event) -> None:
    state = f"{event.kind:7} {event.severity:8}"
    notices.print(f"{clock(event.timestamp)}  {state}  {event.source}  {event_text(event)}")


@contextmanager
def writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror or error}") from error


def check_writable(path: Path | None, *inputs: Path | None) -> None:
    """Refuse before a long run, not after it."""
    if path is None:
        return
    if path.is_dir() or not path.parent.is_dir():
        cause = "it is a folder" if path.is_dir() else f"there is no folder {path.parent}"
        raise InputError(f"cannot write {path}: {cause}")
    if any(other and other.resolve() == path.resolve() for other in inputs):
        raise InputError(f"cannot write {path}: this command already uses that file")
