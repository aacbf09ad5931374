"""What a user can say about a file."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class TableOptions:
    """One field for each table flag. None leaves the choice to the file."""

    label_column: str | None = None
    ignore_columns: Sequence[str] = ()
    feature_columns: Sequence[str] = ()
    id_column: str | None = None
    source_column: str | None = None
    time_column: str | None = None
    time_format: str | None = None
    timezone: str | None = None
    missing: Sequence[str] = ()
    separator: str | None = None
    decimal: str | None = None
    header_row: int | None = None
    encoding: str | None = None
    sheet: str | None = None
