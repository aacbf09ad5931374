"""What the settings' `[input]`, which is about messages, means for reading a file."""

from dataclasses import replace
from pathlib import Path

from siameseduo.messages.readings import ReadingDecoder
from siameseduo.settings.input import InputSettings
from siameseduo.tables import TableOptions
from siameseduo.tables.files import naming, read_grid, read_messages


def with_source_column(path: Path, options: TableOptions, layout: InputSettings) -> TableOptions:
    """A column that is named as `input.source` is has the sources, unless a flag says otherwise."""
    if options.source_column or not isinstance(layout.source, str):
        return options
    with naming(path):
        names = [name.casefold() for name in read_grid(path, options).names]
    is_there = layout.source.casefold() in names
    return replace(options, source_column=layout.source) if is_there else options


def holds_messages(path: Path, options: TableOptions, layout: InputSettings) -> bool:
    """Tell whether a file has messages that the settings can read, and a table would misname."""
    is_flat = layout.format in ("auto", "json") and not (layout.readings or layout.features)
    if is_flat or options.label_column not in (None, "none"):
        return False
    with naming(path):
        sample = (read_messages(path, options) or [])[:100]
    return 2 * len(ReadingDecoder(layout).decode(sample)[1]) < len(sample)
