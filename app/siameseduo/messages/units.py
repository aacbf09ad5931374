"""Numbers that are written with a unit. A prefix is multiplied out, so that MiB and GiB agree."""

import re
from functools import cache, lru_cache
from typing import Any, NamedTuple

# It suits both `re` and Arrow's RE2.
UNIT = "[A-Za-z%\u2030\u00b0\u00b5\u03bc\u03a9][A-Za-z0-9%\u00b0\u00b5\u03bc\u00b2\u00b3/^]{0,11}"
_WITH_UNIT = re.compile(rf"([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)(\s?)({UNIT})")
_PREFIXES = {"", "nano", "micro", "milli", "hecto", "kilo", "mega", "giga", "tera", "peta"}
_PREFIXES |= {"kibi", "mebi", "gibi", "tebi", "pebi"}
_ALSO_SPELT = {"KB": "kB", "Kb": "kb", "KW": "kW", "KWh": "kWh", "Kbps": "kbps"}
_ALSO_SPELT |= {
    unit.lower(): unit for unit in ("A", "mA", "kA", "V", "mV", "kV", "kVA", "Hz", "kHz")
}
_ALSO_SPELT |= {unit.lower(): unit for unit in ("kW", "Wh", "kWh", "hPa", "kPa")}
_ALSO_SPELT |= {f"{p}{u}": f"{p}var" for p in ("", "k", "M") for u in ("VAr", "VAR", "Var")}
_SMALL_PREFIXES = "centi", "deci"  # only of lengths and volumes, or dB would be decibytes
_ORDINALS = ("st", "nd", "rd", "th")


class Unit(NamedTuple):
    """A unit, and the factor that takes a number to it from its written prefix."""

    name: str  # without its prefix; any duration is in seconds
    factor: float


def with_unit(text: str) -> float | None:
    """Read a number that is followed by a unit. None for any other text.

    >>> [with_unit(text) for text in ("21.5 °C", "47%", "2 KiB", "3 min", "9 req/s", "2nd", "7zq")]
    [21.5, 47.0, 2048.0, 180.0, 9.0, None, None]
    """
    found = _WITH_UNIT.fullmatch(text.strip())
    unit = found and unit_of(found[3], is_spaced=bool(found[2]))
    return float(found[1]) * unit.factor if found and unit else None


@lru_cache(1024)
def unit_of(text: str, is_spaced: bool) -> Unit | None:
    """Look a unit up. An unknown word counts only after a space: ids mix digits and letters."""
    from pint import PintError

    if text in _ORDINALS:
        return None
    first, slash, rest = text.partition("/")
    for prefix, name, _ in sorted(_registry().parse_unit_name(_ALSO_SPELT.get(first, first))):
        try:
            is_usual = prefix in _PREFIXES and not (prefix and name in ("year", "day", "hour"))
            is_usual |= prefix in _SMALL_PREFIXES and name in ("meter", "liter")
            one = _registry().Quantity(1, prefix + name) if is_usual else None
            if one is not None:
                name = "second" if one.check("[time]") else name
                return Unit(name + slash + rest, float(one.m_as(name)))
        except PintError:
            continue
    return Unit(text, 1.0) if is_spaced else None


@cache
def _registry() -> Any:
    """It takes a third of a second to load, so only input with units pays for it."""
    from pint import UnitRegistry

    registry: Any = UnitRegistry()
    registry.define("var = volt * ampere")
    registry.define("varh = var * hour")
    return registry
