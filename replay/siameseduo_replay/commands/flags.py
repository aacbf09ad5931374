"""Flags that the commands of this package share, in groups."""

import functools
import inspect
import math
import tomllib
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, fields, is_dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, BadParameter, Option

from siameseduo.cli import flags
from siameseduo.cli.teach import Otherwise, Ranges, RangesTimeFormat
from siameseduo.errors import InputError

if TYPE_CHECKING:
    from siameseduo.settings import Settings
    from siameseduo.settings.model import ModelSettings
    from siameseduo_replay.judge.events import Rules

FLEET = "fleet"

Data = Annotated[
    str, Argument(metavar="DATA", help="A file, or a built-in name such as fleet or sea-abrupt.")
]
DataDir = Annotated[
    Path | None,
    Option(
        envvar="SIAMESEDUO_DATA_DIR",
        exists=True,
        file_okay=False,
        help="Look here first for the files behind built-in names.",
    ),
]
Report = Annotated[Path | None, Option(metavar="OUT.html", help="Write an HTML report.")]
Repeats = Annotated[int, Option(min=1, help="Run so many times, with seeds that count up.")]
Options = Annotated[
    list[str] | None,
    Option("--option", metavar="KEY=VALUE", help="One of the method's options. Repeatable."),
]


@dataclass(frozen=True)
class ModelFlags:
    config: flags.Config = None
    budget: flags.Budget = None
    seed: flags.Seed = None
    engine: flags.Engine = None
    questions_per_day: flags.QuestionsPerDay = None
    detect: flags.Detect = None
    alarms_per_day: flags.AlarmsPerDay = None
    strategy: Annotated[
        str | None, Option(help="When to ask: threshold, supervised or package.module:Name.")
    ] = None


@dataclass(frozen=True)
class StreamFlags:
    starters: Annotated[
        Path | None, Option(metavar="FILE", help="Examples to learn before the first reading.")
    ] = None
    starters_per_class: Annotated[
        int | None, Option(min=0, help="Or take the first rows of each class.  [default: 10]")
    ] = None
    shuffle: Annotated[bool | None, Option(help="Mix the rows.")] = None
    scale: Annotated[
        bool | None,
        Option(help="Scale a file to [0, 1].  [default: only for the papers' methods]"),
    ] = None
    data_dir: DataDir = None
    label_delay: Annotated[
        str | None,
        Option(
            metavar="N|TIME",
            help="Answer so many readings late, or a time such as 16h.  [default: 0; reviews, 1h]",
        ),
    ] = None
    label_noise: Annotated[float, Option(min=0, max=1, help="The share of wrong answers.")] = 0.0
    drift_at: Annotated[
        list[int] | None,
        Option(min=1, help="Restart the recalls after so many readings. Repeatable."),
    ] = None
    report_at: Annotated[
        int | None, Option(min=1, help="The reading at which gmean_at is read.  [default: last]")
    ] = None
    normal: Annotated[
        list[str] | None, Option(metavar="CLASS", help="A class that is no fault. Repeatable.")
    ] = None

    def __post_init__(self) -> None:
        if math.isnan(self.label_noise):
            raise InputError("--label-noise must be from 0 to 1")

    def refuse_beside(self, what: str, allowed: Collection[str]) -> None:
        for each in fields(self):
            if each.name not in allowed and getattr(self, each.name) != each.default:
                raise InputError(f"--{each.name.replace('_', '-')} does not go with {what}")


@dataclass(frozen=True)
class RangeFlags:
    ranges: Ranges = None
    ranges_time_format: RangesTimeFormat = None
    otherwise: Otherwise = None
    ranges_after: Annotated[
        Literal["range", "source", "never"] | None,
        Option(help="Give a range once it has ended, or its source has.  [default: range]"),
    ] = None
    hold_out: Annotated[
        list[str] | None,
        Option(metavar="SOURCE", help="Give no label of it. Repeatable; * is a wildcard."),
    ] = None

    def __post_init__(self) -> None:
        given = [name for name, value in vars(self).items() if value]
        if given and not self.ranges:
            raise InputError(f"--{given[0].replace('_', '-')} needs --ranges")


@dataclass(frozen=True)
class IncidentFlags:
    incidents: Annotated[
        Path | None,
        Option(metavar="FILE", help="Judge anomalies by it; its columns are source, from and to."),
    ] = None
    incidents_time_format: Annotated[
        str | None, Option(metavar="FORMAT", help="If the incidents' is not --time-format.")
    ] = None
    reviews: Annotated[
        int, Option(min=0, help="Review so many events and notices a day, by the incidents.")
    ] = 0

    def apply_to(self, data: str, ranges: Path | None = None) -> bool:
        """Whether DATA is judged by incidents. The generated fleet brings its own."""
        if self.incidents_time_format and not self.incidents:
            raise InputError("--incidents-time-format needs --incidents")
        if self.incidents and ranges:
            raise InputError("give --incidents or --ranges, not both")
        is_fleet = data == FLEET and not ranges and not Path(data).is_file()
        if self.reviews and not (self.incidents or is_fleet):
            raise InputError("--reviews needs --incidents")
        return bool(self.incidents) or is_fleet


@dataclass(frozen=True)
class JudgeFlags:
    margin: Annotated[
        float | None,
        flags.duration_option(
            "--margin", "An event this near an incident or a fault catches it.  [default: 30m]"
        ),
    ] = None
    count: Annotated[
        list[str] | None,
        Option(metavar="TYPE", help="Judge these events, such as drift, as anomalies. Repeatable."),
    ] = None

    def rules(self) -> "Rules":
        from siameseduo_replay.judge.events import APART, COUNTED, MARGIN, Rules

        for type in self.count or ():
            if type not in (*COUNTED, *APART):
                raise InputError(f"--count {type!r} is no type of event: use {', '.join(APART)}")
        return Rules(
            MARGIN if self.margin is None else self.margin, (*COUNTED, *(self.count or ()))
        )

    def refuse(self) -> None:
        if self.margin is not None or self.count:
            raise InputError("--margin and --count need --incidents or --ranges")


def _positive(number: float | None) -> float | None:
    if number is not None and not 0 < number < 1e12:
        raise BadParameter("must be a number above 0")
    return number


@dataclass(frozen=True)
class PaceFlags:
    rate: Annotated[
        float | None,
        Option(callback=_positive, help="Readings a second.  [default: in step with the learner]"),
    ] = None
    timeout: Annotated[
        float, flags.duration_option("--timeout", "How long to wait for a silent worker.")
    ] = 120.0

    def __post_init__(self) -> None:
        if not self.timeout:
            raise InputError("--timeout must be above 0")


@dataclass(frozen=True)
class OutputFlags:
    predictions: Annotated[
        Path | None, Option(metavar="OUT.csv", help="Write each reading's prediction.")
    ] = None
    report: Report = None
    json: flags.Json = False


def with_flag_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Replace each parameter that is a dataclass with one flag for each of its fields."""
    signature = inspect.signature(command)
    groups: dict[str, tuple[Any, list[str]]] = {}
    parameters: list[inspect.Parameter] = []
    for name, parameter in signature.parameters.items():
        if isinstance(group := parameter.annotation, type) and is_dataclass(group):
            members = inspect.signature(group).parameters
            groups[name] = group, list(members)
            parameters += members.values()
        else:
            parameters.append(parameter)

    @functools.wraps(command)
    def with_flags(**arguments: Any) -> None:
        for name, (group, members) in groups.items():
            arguments[name] = group(**{member: arguments.pop(member) for member in members})
        command(**arguments)

    by_keyword = [each.replace(kind=inspect.Parameter.KEYWORD_ONLY) for each in parameters]
    with_flags.__dict__["__signature__"] = signature.replace(parameters=by_keyword)
    return with_flags


def settings_from(
    group: ModelFlags, model: str = "default", **more: Any
) -> "tuple[Settings, ModelSettings]":
    """The deployment's and the model's. A flag outranks the file's table for that model too."""
    from siameseduo.settings import load_settings
    from siameseduo.settings.model import ModelSettings

    given = {key: value for key, value in (vars(group) | more).items() if value is not None}
    settings = load_settings(**given)
    own = {key: getattr(settings, key) for key in given if key in ModelSettings.model_fields}
    chosen = settings.for_model(model)
    if "options" in own:
        own["options"] = chosen.options | given["options"]
    return settings, chosen.model_copy(update=own)


def parse_options(pairs: Sequence[str] | None) -> dict[str, Any] | None:
    """Values are read as TOML; a bare word is text."""
    options: dict[str, Any] = {}
    for pair in pairs or ():
        key, equals, text = pair.partition("=")
        if not equals:
            raise InputError(f"--option takes KEY=VALUE, not {pair!r}")
        try:
            options[key.strip()] = tomllib.loads(f"value = {text}")["value"]
        except tomllib.TOMLDecodeError:
            options[key.strip()] = {"True": True, "False": False, "None": None}.get(text, text)
    return options or None
