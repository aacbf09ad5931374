"""Reads a column of times, however they are written, as seconds since 1970."""

import re
from datetime import datetime, tzinfo

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from siameseduo.errors import InputError
from siameseduo.tables.options import TableOptions
from siameseduo.times import PER_SECOND, epoch_unit, time_zone

Seconds = NDArray[np.float64]

_EXCEL_1970 = 25_569
_AT_ONCE = 50_000  # times, each of which takes 700 bytes while it is being split
_ORDERS = {
    "year-first": ("%Y-%m-%d", "%Y%m%d", "%y-%m-%d", "%Y-%b-%d"),
    "day-first": ("%d-%m-%Y", "%d-%m-%y", "%d-%b-%Y", "%d-%B-%Y", "%d-%b-%y"),
    "month-first": ("%m-%d-%Y", "%m-%d-%y", "%b-%d-%Y", "%B-%d-%Y"),
}
_PARTS = (
    r"^(?P<date>\d{8}|\w+[-/. ]+\w+[-/., ]+\d+)"
    r"(?:[t\s,_]+(?P<hour>\d\d?)[:.h]?(?P<minute>\d\d)(?:[:.]?(?P<second>\d\d(?:[.,]\d+)?))?"
    r"\s*(?P<half>[ap]m)?\s*(?P<zone>z|utc|gmt|(?:utc|gmt)?[-+]\d\d?:?(?:\d\d)?)?)?$"
)


def parse_times(
    column: "pd.Series[str]", options: TableOptions | None = None, *, require_zone: bool = False
) -> Seconds:
    """Read a column from `read_cells`. An empty cell gives NaN.

    A time without a zone is in `options.timezone`, or at an offset that the column's name gives.
    Failing both it is in UTC, or is refused if `require_zone` is set.
    """
    seconds, no_zone = times_and_doubt(column, options or TableOptions())
    if no_zone and require_zone:
        raise no_zone
    return seconds


def times_and_doubt(
    column: "pd.Series[str]", options: TableOptions
) -> tuple[Seconds, InputError | None]:
    """The times, and the error that asks for their zone if any had to be taken as UTC."""
    zone = time_zone(options.timezone) if options.timezone else _zone_in_name(str(column.name))
    filled, no_zone = column.dropna(), None
    seconds = np.full(len(column), np.nan)
    if len(filled):
        clock, offsets = _read(filled, options.time_format)
        local = np.isnan(offsets)
        if zone is None and local.any():
            cause = "has no time zone; give --timezone, such as UTC or Europe/Oslo"
            no_zone = _refusal(filled, local, cause)
        offsets[local] = 0 if zone is None else _offsets(filled[local], clock[local], zone)
        seconds[column.notna()] = clock - offsets
    return seconds, no_zone


def is_clock(column: "pd.Series[str]") -> bool:
    """Whether it holds times of day alone."""
    return _starts_with(column, r"(?i)\d\d?(:\d\d|\.\d\d\.(?!\d{4}))[\d:.,]*\s*([ap]m|z)?")


def is_date(column: "pd.Series[str]") -> bool:
    """Whether it holds dates, with or without times of day."""
    date = r"\d{4}[-/.]\w{1,3}[-/.]\d\d?|\d\d?[-/. ]+\w{1,9}[-/., ]+\d{4}|[a-z]{3,9} \d\d?,? \d{4}"
    short = r"\d\d?[-/ ]\w{1,3}[-/ ]\d\d|\d\d?\.\d\d?\.\d\d(?=\s)"
    return _starts_with(column, rf"(?i)({date}|{short})([t\s,_].*)?")


def has_clock(column: "pd.Series[str]") -> bool:
    """Whether a column has times of day. Midnight is none: a workbook adds it to each date."""
    return bool(column.str.removesuffix(" 00:00:00").str.contains(":", na=False).any())


def with_clock(dates: "pd.Series[str]", clocks: "pd.Series[str]") -> "pd.Series[str]":
    days = dates.str.removesuffix(" 00:00:00")
    return (days + (" " + clocks).fillna("")).rename(str(dates.name))


def _starts_with(column: "pd.Series[str]", pattern: str) -> bool:
    sample = column.dropna().head(20).tolist()
    return bool(sample) and all(re.fullmatch(pattern, cell) for cell in sample)


def _refusal(column: "pd.Series[str]", faulty: NDArray[np.bool_], cause: str) -> InputError:
    """An error that shows the first faulty cell."""
    row = int(np.argmax(faulty))
    value = column.iloc[row][:40]
    return InputError(f"line {column.index[row]}: {value!r} in column {column.name!r} {cause}")


def _read(column: "pd.Series[str]", form: str | None) -> tuple[Seconds, Seconds]:
    """What the clock showed, and its offset from UTC or NaN, both in seconds."""
    if form and "%" in form:
        clock, offsets = _by_pattern(column, form)
    elif form and form not in (*PER_SECOND, *_ORDERS, "excel"):
        choices = ", ".join([*_ORDERS, *PER_SECOND, "excel"])
        raise InputError(f"--time-format takes one of {choices}, or a pattern such as %d.%m.%Y")
    elif form not in _ORDERS and (form or re.fullmatch(r"[-+]?\d*[.,]?\d+(e\S+)?", column.iloc[0])):
        clock, offsets = _from_numbers(column, form)
    else:
        codes = pd.factorize(column)[0]  # a fleet's sources share their times
        clock, offsets = (each[codes] for each in _from_words(column.drop_duplicates(), form))
    # Years 1678 to 2261, which every library can hold.
    if (faulty := ~(np.abs(clock) < 9.2e9)).any():
        raise _refusal(column, faulty, "is not a time; if it is, describe it with --time-format")
    return clock, offsets


def _by_pattern(column: "pd.Series[str]", pattern: str) -> tuple[Seconds, Seconds]:
    try:
        times = pd.to_datetime(column, format=pattern, errors="coerce", utc=True)
    except (ValueError, re.error) as error:
        raise InputError(f"--time-format {pattern}: {error}") from error
    clock = (times - pd.Timestamp(0, tz="UTC")).dt.total_seconds().to_numpy().astype(np.float64)
    return clock, np.full(len(clock), 0.0 if "%z" in pattern.lower() else np.nan)


def _from_numbers(column: "pd.Series[str]", unit: str | None) -> tuple[Seconds, Seconds]:
    numbers = _floats(column)
    if unit == "excel":
        return np.round((numbers - _EXCEL_1970) * 86_400, 3), np.full(len(numbers), np.nan)
    unit = unit or epoch_unit(numbers[0])
    if unit is None:
        cause = "is a number in an unknown unit; give --time-format s, ms, us, ns or excel"
        raise _refusal(column, np.ones(1, bool), cause)
    return numbers / PER_SECOND[unit], np.zeros(len(numbers))


def _floats(column: "pd.Series[str]") -> NDArray[np.float64]:
    numbers = pd.to_numeric(column.str.replace(",", "."), errors="coerce")
    return numbers.to_numpy(np.float64, na_value=np.nan)


def _from_words(column: "pd.Series[str]", order: str | None) -> tuple[Seconds, Seconds]:
    pieces = (column.iloc[at : at + _AT_ONCE] for at in range(0, len(column), _AT_ONCE))
    parts = pd.concat([each.str.lower().str.extract(_PARTS) for each in pieces])
    hour, minute, second = (_floats(parts[key].fillna("0")) for key in ("hour", "minute", "second"))
    half = parts["half"].fillna("").to_numpy()
    valid = (hour <= np.where(half == "", 24, 12)) & (minute < 60) & (second < 61)
    valid &= (hour < 24) | (minute + second == 0)
    hour = np.where(half == "", hour, hour % 12 + 12 * (half == "pm"))
    clock = _days(column, parts["date"].fillna(""), order) + hour * 3600 + minute * 60 + second
    codes, zones = pd.factorize(parts["zone"].fillna(""))
    offsets = np.array([_offset(zone) if zone else np.nan for zone in zones])[codes]
    return np.where(valid, clock, np.nan), offsets


def _days(column: "pd.Series[str]", dates: "pd.Series[str]", order: str | None) -> Seconds:
    """Midnight of each date, in the one order of day, month and year that fits them all."""
    codes, written = pd.factorize(dates)
    plain = [re.sub(r"[-/., ]+", "-", date) for date in written]
    if order is None and re.fullmatch(r"\d\d?\.\d\d?\.\d+", written[0]):
        order = "day-first"
    by_order = {}
    for name, patterns in _ORDERS.items():
        # A year of four digits in front leaves no doubt, whatever the order of the other dates.
        usable = (*patterns, "%Y-%m-%d") if order in (None, name) else ()
        by_order[name] = np.array([_midnight(date, usable) for date in plain])[codes]
    best = min(by_order.values(), key=lambda days: np.isnan(days).sum())
    fitting = {name: days for name, days in by_order.items() if not np.isnan(days).any()}
    for days in fitting.values():
        if (days != best).any():
            flags = " or ".join(f"--time-format {name}" for name in fitting)
            raise _refusal(column, days != best, f"can be read as more than one date; give {flags}")
    return np.asarray(best, np.float64)


def _midnight(date: str, patterns: tuple[str, ...]) -> float:
    for pattern in patterns:
        try:
            return (datetime.strptime(date, pattern) - datetime(1970, 1, 1)).total_seconds()
        except ValueError:
            continue
    return np.nan


def _offset(zone: str) -> float:
    return -datetime(1970, 1, 1, tzinfo=time_zone(zone)).timestamp()


def _zone_in_name(name: str) -> tzinfo | None:
    """Loggers write `Date Time, GMT-04:00`."""
    found = re.search(r"(?<![a-z])(utc|gmt)(\s*[-+][01]?\d(:?\d\d)?)?(?![a-z])", name.lower())
    return time_zone(found[0] if found[2] else "utc") if found else None


def _offsets(column: "pd.Series[str]", clock: Seconds, zone: tzinfo) -> Seconds:
    whole = np.floor(clock).astype(np.int64)
    naive = pd.DatetimeIndex(whole.astype("datetime64[s]"))
    skipped = naive.tz_localize(zone, np.ones(len(naive), bool), nonexistent="NaT").isna()
    if skipped.any():
        cause = f"does not exist in {zone}: the clocks went forward past it"
        raise _refusal(column, np.asarray(skipped), cause)
    aware = naive.tz_localize(zone, "NaT")
    if aware.hasnans:
        cause = f"is ambiguous in {zone}: the clocks went back and showed it twice; add its offset"
        raise _refusal(column, np.asarray(aware.isna()), cause)
    universal = aware.tz_convert(None).to_numpy().astype("datetime64[s]").astype(np.int64)
    return (whole - universal).astype(np.float64)
