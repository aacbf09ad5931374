"""The flags that describe a file, for every command that reads one."""

from typing import Annotated, Any

from typer import Option

from siameseduo.cli.gathering import Command, gathered

_REPEATABLE = {"ignore_columns", "feature_columns", "missing"}
_FLAGS = {
    "label_column": ("--label-column", "COLUMN", "The labels: a name, a number from 1, or none."),
    "ignore_columns": ("--ignore-column", "COLUMN", "Not a feature. Repeatable; * is a wildcard."),
    "feature_columns": ("--feature-column", "COLUMN", "Use only these features. Repeatable."),
    "id_column": ("--id-column", "COLUMN", "Each reading's id."),
    "source_column": ("--source-column", "COLUMN", "Each reading's source."),
    "time_column": ("--time-column", "COLUMN", "Each reading's time."),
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


def with_table_flags(command: Command) -> Command:
    """Fill a command's `table_options` from these flags."""

    def build(**given: Any) -> object:
        from siameseduo.tables import TableOptions

        return TableOptions(**given)

    annotations = {}
    for name, (flag, metavar, text) in _FLAGS.items():
        kind: Any = list[str] if name in _REPEATABLE else int if name == "header_row" else str
        annotations[name] = Annotated[kind | None, Option(flag, metavar=metavar, help=text)]
    return gathered(command, "table_options", annotations, build)
