"""Lets a command do what the console's API does, with no worker at hand."""

import getpass
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

import typer

from siameseduo.errors import BrokerError, InputError, describe

if TYPE_CHECKING:
    from siameseduo.console.api.asks import Ask
    from siameseduo.console.api.labelling import Labelling
    from siameseduo.console.state.view import View
    from siameseduo.settings import Settings

AnyModel = Annotated[str | None, typer.Option("--model", help="Only this model.")]
By = Annotated[str | None, typer.Option("--by", help="Who says so.  [default: your user name]")]
Limit = Annotated[int, typer.Option(help="The most to list.")]
SomeAsk = TypeVar("SomeAsk", bound="Ask")


@contextmanager
def deployment(settings: "Settings") -> Iterator[tuple["View", "Labelling"]]:
    """Read a deployment's state from Kafka, and give a view of it and a way to change it."""
    from siameseduo.console.api.labelling import Labelling
    from siameseduo.console.refusal import RefusalError
    from siameseduo.console.state.archive import Archives
    from siameseduo.console.state.view import View
    from siameseduo.console.state.writer import Writer
    from siameseduo.kafka.cluster.clients import TIMEOUT, connect
    from siameseduo.kafka.state.follower import StateFollower

    connect(settings)
    with closing(StateFollower(settings)) as follower:
        follower.start()
        if not follower.wait_for(lambda: follower.caught_up, 10 * TIMEOUT):
            raise BrokerError(f"cannot read {settings.topics.state} to its end")
        view = View(follower)
        try:
            yield view, Labelling(settings, view, Writer(settings), Archives(settings, view))
        except RefusalError as error:
            raise InputError(str(error)) from error


def asked(kind: type[SomeAsk], /, **fields: Any) -> SomeAsk:
    """Check a command's arguments as the API would check the same request."""
    from pydantic import ValidationError

    try:
        return kind(**fields)
    except ValidationError as error:
        raise InputError(describe(error)) from error


def person(by: str | None) -> str:
    """Name whoever makes a change: `--by`, or else the user who runs the command."""
    try:
        return by or getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        raise InputError("say who you are, with --by") from None
