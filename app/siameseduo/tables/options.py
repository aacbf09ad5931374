"""What a user can say about a file."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import inf

from siameseduo.errors import InputError


@dataclass(frozen=True)
class TableOptions:
    """What the user says about a file, with a field for each flag. None leaves it to the file."""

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
    tag_column: str | None = None
    value_column: str | None = None
    quality_column: str | None = None
    good_quality: Sequence[str] = ()
    align: float | None = None
    join: float | None = None
    ranges_source_column: str | None = None
    ranges_from_columns: Sequence[str] = ()
    ranges_to_columns: Sequence[str] = ()

    def __post_init__(self) -> None:
        if not (self.align is None or 0 < self.align < inf) or not 0 <= (self.join or 0) < inf:
            raise InputError("--align takes seconds above 0, and --join seconds or 0")
