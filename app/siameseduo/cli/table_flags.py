"""The flags that describe a file, for every command that reads one."""

from inspect import signature
from typing import Annotated, Any

from typer import Option

from siameseduo.cli.flags import duration_option
from siameseduo.cli.gathering import Command, gathered

_REPEATABLE = {"ignore_columns", "feature_columns", "missing", "good_quality"}
_REPEATABLE |= {"ranges_from_columns", "ranges_to_columns"}
_NUMBERS = {"header_row": int, "align": float, "join": float}
_FLAGS = {
    "label_column": ("--label-column", "COLUMN", "The labels: a name, a number from 1, or none."),
    "ignore_columns": ("--ignore-column", "COLUMN", "Not a feature. Repeatable; * is a wildcard."),
    "feature_columns": ("--feature-column", "COLUMN", "Use only these features. Repeatable."),
    "id_column": ("--id-column", "COLUMN", "Each reading's id."),
    "source_column": ("--source-column", "COLUMN", "Each reading's source."),
    "time_column": ("--time-column", "COLUMN", "Each reading's time."),
    "tag_column": ("--tag-column", "COLUMN", "In a long table, each value's signal; or none."),
    "value_column": ("--value-column", "COLUMN", "In a long table, the values."),
    "quality_column": ("--quality-column", "COLUMN", "Whether a line's values are good; or none."),
    "good_quality": ("--good-quality", "VALUE", "A quality that is good, such as 0. Repeatable."),
    "align": ("--align", "DURATION", "In a long table, values this close make one row."),
    "join": ("--join", "DURATION", "In a long table, how long a value stands; 0 for one row."),
    "time_format": (
        "--time-format",
        "FORMAT",
        "day-first, month-first, year-first, s, ms, us, ns, excel, or a strptime pattern.",
    ),
    "timezone": ("--timezone", "ZONE", "The zone of times that have none, such as Europe/Oslo."),
    "missing": ("--missing", "VALUE", "Stands for no value, such as -200. Repeatable."),
    "separator": ("--separator", "CHAR", "What separates the values: a character, tab or space."),
    "decimal": ("--decimal", "CHAR", "The decimal mark: . or ,"),
    "header_row": ("--header-row", "LINE", "The line with the column names; 0 for none."),
    "encoding": ("--encoding", "NAME", "The text's encoding, if it is not UTF-8."),
    "sheet": ("--sheet", "NAME", "The sheet of a workbook."),
}
_OF_RANGES = {
    "ranges_source_column": ("--ranges-source-column", "COLUMN", "Each range's source."),
    "ranges_from_columns": ("--ranges-from-column", "COLUMN", "Its start. Twice: date, then time."),
    "ranges_to_columns": ("--ranges-to-column", "COLUMN", "Its end. Twice: date, then time."),
}


def as_flags(options: object) -> list[str]:
    """Write a `TableOptions` as the flags that would give it."""
    words = []
    for name, (flag, _, _) in _FLAGS.items():
        given = getattr(options, name)
        for value in given if name in _REPEATABLE else [] if given is None else [given]:
            words += [flag, str(value)]
    return words


def with_table_flags(command: Command) -> Command:
    """Fill a command's `table_options` from these flags."""

    def build(**given: Any) -> object:
        from siameseduo.tables import TableOptions

        return TableOptions(**given)

    annotations, takes_ranges = {}, "ranges" in signature(command).parameters
    for name, (flag, metavar, text) in (_FLAGS | _OF_RANGES if takes_ranges else _FLAGS).items():
        kind: Any = list[str] if name in _REPEATABLE else _NUMBERS.get(name, str)
        option = Option(flag, metavar=metavar, help=text)
        annotations[name] = Annotated[
            kind | None, duration_option(flag, text) if metavar == "DURATION" else option
        ]
    return gathered(command, "table_options", annotations, build)
