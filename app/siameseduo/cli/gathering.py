"""Lets a command take one parameter that several flags fill.

Annotate that parameter in quotes, to put off importing its type.
"""

import functools
import inspect
from collections.abc import Callable, Mapping
from typing import Any

from siameseduo.cli import flags

Command = Callable[..., None]


def gathered(
    command: Command, name: str, annotations: Mapping[str, Any], build: Callable[..., object]
) -> Command:
    """Replace the parameter `name` with these flags. `build` gets those that were given."""
    signature = inspect.signature(command)
    parameters = [each for each in signature.parameters.values() if each.name != name]
    parameters += [
        inspect.Parameter(flag, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
        for flag, annotation in annotations.items()
    ]

    @functools.wraps(command)
    def with_flags(**arguments: Any) -> None:
        given = {flag: value for flag in annotations if (value := arguments.pop(flag)) is not None}
        command(**arguments, **{name: build(**given)})

    with_flags.__dict__["__signature__"] = signature.replace(parameters=parameters)
    with_flags.__annotations__ = {each.name: each.annotation for each in parameters}
    return with_flags


def with_settings(command: Command) -> Command:
    """Fill a command's `settings` from the flags that find a deployment."""

    def build(**given: Any) -> object:
        from siameseduo.settings import load_settings

        return load_settings(**given)

    annotations = {"broker": flags.Broker, "config": flags.Config, "name": flags.Name}
    return gathered(command, "settings", annotations, build)
