"""Generated machines whose load follows the day, and the incidents that are put into them."""

from datetime import UTC, datetime

import numpy as np

from siameseduo.learning.method import Floats
from siameseduo.setup.history import History
from siameseduo.tables import Table
from siameseduo_replay.datasets.incidents import Incident, Trial

SIGNALS = ("requests", "cpu", "latency", "memory", "temperature")

_MACHINES, _DAYS, _STEP, _HOUR, _DAY = 12, 6, 300.0, 3600.0, 86_400.0
_START = datetime(2026, 3, 2, tzinfo=UTC).timestamp()
# What each kind of incident multiplies signals by, and the hour of the day at which it begins.
_KINDS = (
    ({"cpu": 1.9, "temperature": 1.2}, 2),  # a runaway job at night; by day, such a load is usual
    ({"latency": 3.0}, 10),
    ({"requests": 0.3, "cpu": 0.5}, 13),  # midday traffic falls to what is usual at night
    ({"memory": 1.4}, 18),
)


def generate_fleet(seed: int) -> Trial:
    """Two machines in three have one sudden incident, after their second day.

    Of the rest, one stops reporting for three hours and one loses a sensor for four. The judge
    counts such events apart, so they are not among the incidents.

    >>> fleet = generate_fleet(seed=0)
    >>> len(fleet.history.rows), len(fleet.incidents)
    (12, 8)
    """
    random, times = np.random.default_rng(seed), _START + np.arange(0, _DAYS * _DAY, _STEP)
    sources = [f"host-{number + 1:02}" for number in range(_MACHINES)]
    values = np.stack([_healthy(times, random) for _ in sources], axis=1)
    *troubled, silent, unplugged, _, _ = random.permutation(_MACHINES).tolist()
    incidents = []
    for number, machine in enumerate(troubled):
        factors, hour = _KINDS[number % len(_KINDS)]
        start = _START + int(random.integers(2, _DAYS)) * _DAY + hour * _HOUR
        end = start + int(random.integers(2, 5)) * _HOUR
        for signal, factor in factors.items():
            values[(start <= times) & (times <= end), machine, SIGNALS.index(signal)] *= factor
        incidents.append(Incident(sources[machine], start, end, frozenset(factors)))
    hours = (times - _START) / _HOUR
    values[(hours >= 80) & (hours < 83), silent] = np.nan  # a row with no value is not sent
    values[(hours >= 104) & (hours < 108), unplugged, SIGNALS.index("temperature")] = np.nan
    table = Table(
        names=list(SIGNALS),
        features=np.asarray(values.reshape(-1, len(SIGNALS)).round(1), float),
        sources=sources * len(times),
        times=times.repeat(_MACHINES),
    )
    history = History(table, [])
    return Trial(history, incidents, np.ones(len(history), bool))


def _healthy(times: Floats, random: np.random.Generator) -> Floats:
    size, peak = random.uniform(0.6, 1.6), random.uniform(12, 15) * _HOUR
    load = 0.6 + 0.4 * np.cos(2 * np.pi * (times - peak) / _DAY)
    load *= random.normal(1, 0.02, len(times))
    usual = np.column_stack(
        [900 * size * load, 10 + 55 * load, 30 + 15 * load, 48 + 6 * load, 42 + 18 * load]
    )
    return usual * random.normal(1, [0.02, 0.03, 0.05, 0.01, 0.01], usual.shape)
