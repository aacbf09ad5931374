"""The flags that describe a file, for every command that reads one."""

import functools
import inspect
from collections.abc import Callable
from typing import Annotated, Any

from typer import Option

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


def with_table_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Replace a command's `table_options` parameter with the flags that fill it.

    Annotate that parameter as `"TableOptions"`, in quotes, to put off importing it.
    """
    signature = inspect.signature(command)
    parameters = [each for each in signature.parameters.values() if each.name != "table_options"]
    for name, (flag, metavar, text) in _FLAGS.items():
        kind: Any = list[str] if name in _REPEATABLE else int if name == "header_row" else str
        annotation = Annotated[kind | None, Option(flag, metavar=metavar, help=text)]
        parameters.append(
            inspect.Parameter(
                name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation
            )
        )

    @functools.wraps(command)
    def with_flags(**arguments: Any) -> None:
        from siameseduo.messages.tables import TableOptions

        given = {name: value for name in _FLAGS if (value := arguments.pop(name)) is not None}
        command(**arguments, table_options=TableOptions(**given))

    with_flags.__dict__["__signature__"] = signature.replace(parameters=parameters)
    with_flags.__annotations__ = {each.name: each.annotation for each in parameters}
    return with_flags
