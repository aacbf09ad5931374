"""Columns of quality flags. A value that its flag disowns becomes a word for none."""

import pyarrow as pa
import pyarrow.compute as pc

from siameseduo.errors import InputError
from siameseduo.messages.quality import QUALITY, flags_among, good_among, is_flag
from siameseduo.messages.values import BAD
from siameseduo.tables.lookup import Columns

_MOST_FLAGS = 500


def apply_flags(columns: Columns, value: int | None) -> tuple[dict[str, str], list[str]]:
    """Mark the values that their quality flags disown.

    `value` is a long table's column of values. Gives the columns that are left out as flags, and
    the flags that mean good.
    """
    options, titles = columns.options, columns.titles
    if (chosen := columns.take("quality", columns.named("quality"))) is not None:
        about = {chosen: [i for i in columns.free if i == value or value is None]}
    elif options.quality_column:
        about = {}
    elif value is not None:
        about = {index: [value] for index in columns.unclaimed() if is_flag(titles[index])}
    else:
        places = {titles[index]: index for index in columns.free}
        pairs = flags_among(tuple(places)).items()
        about = {
            places[f]: [places[n] for n in names]
            for f, names in pairs
            if places[f] not in columns.forced
        }
    left_out, good, unclear = dict[str, str](), list[str](), ""
    for index, values in about.items():
        title, flags = titles[index], columns.grid.columns[index]
        distinct = pc.unique(flags.drop_null()).to_pylist()
        found = (
            good_among(title, distinct, options.good_quality)
            if len(distinct) <= _MOST_FLAGS
            else None
        )
        if found is None and len(distinct) > 1:
            shown = ", ".join(f"{flag!r:.20}" for flag in sorted(distinct)[:4])
            unclear = f"column {title!r} may say which values are good ({shown})"
        if found is None and (len(distinct) > 1 or (value is None and chosen is None)):
            continue
        found = distinct if found is None else found
        is_good = pc.or_(pc.is_in(flags, pa.array(found, pa.string())), pc.is_null(flags))
        for each in values:
            cells = columns.grid.columns[each]
            columns.grid.columns[each] = pc.if_else(is_good, cells, BAD)
        columns.take("quality" if value is not None else "flag", index)
        left_out[title], good = QUALITY, [*good, *found]
    if unclear and not (left_out and value is not None):
        unclear += "; give --good-quality VALUE, or --quality-column none"
        if value is not None or chosen is not None:
            raise InputError(unclear)
        columns.grid.notes.append(unclear)
    return left_out, list(dict.fromkeys(good))
