"""Flags that several commands share. Each defaults to None, leaving the choice to the settings."""

from pathlib import Path
from typing import Annotated, Any

from typer import BadParameter, Option

from siameseduo.errors import InputError


def duration_option(flag: str, help: str) -> Any:
    """A flag that takes a duration such as 5m, and gives seconds: annotate a float with it."""

    def parse(given: str | float) -> float:
        from siameseduo.durations import parse_duration

        try:
            return parse_duration(str(given))
        except InputError as error:
            raise BadParameter(str(error)) from None

    return Option(flag, metavar="DURATION", parser=parse, help=help)


Config = Annotated[
    Path | None, Option("--config", envvar="SIAMESEDUO_CONFIG", help="A TOML file of settings.")
]
Broker = Annotated[str | None, Option("--broker", metavar="HOST:PORT", help="Kafka's address.")]
Name = Annotated[
    str | None, Option("--name", help="Replaces siameseduo in topic names and the consumer group.")
]
Model = Annotated[str, Option("--model", help="The model's name.")]
Method = Annotated[str | None, Option("--method", help="The learning method.")]
Budget = Annotated[float | None, Option("--budget", help="The share of readings to ask about.")]
Seed = Annotated[int | None, Option("--seed", help="Seeds every random choice.")]
Engine = Annotated[str | None, Option("--engine", help="compiled or torch.")]
Json = Annotated[bool, Option("--json", help="Print one JSON object on standard output.")]
Device = Annotated[str | None, Option("--device", help="cpu, or cuda for a GPU.")]
Detect = Annotated[
    bool | None, Option("--detect/--no-detect", help="Raise anomaly events, with no labels.")
]
AlarmsPerDay = Annotated[
    float | None, Option("--alarms-per-day", help="The most that a healthy source should raise.")
]
Normal = Annotated[
    list[str] | None, Option("--normal", metavar="CLASS", help="A class that is no fault.")
]
QuestionsPerDay = Annotated[
    int | None, Option("--questions-per-day", help="Keep a ranked list of this many questions.")
]
