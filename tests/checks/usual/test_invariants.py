"""What holds for any input."""

import os
import subprocess
import sys

import numpy as np
import pytest

from siameseduo.checks.usual.state import PAST, SIGNAL
from tests.checks.usual.driving import Watch
from tests.checks.usual.sources import DAY, HOUR, MONDAY, during, shop


def troubled(seed=0, days=5):
    times, signals = shop(days, step=900, seed=seed)
    signals["delay"][during(times, 0.5 * days * DAY, 3 * HOUR)] *= 5
    signals["heap"][times > 0.8 * days * DAY] += 900
    signals["cpu"][np.random.default_rng(seed).random(len(times)) < 0.2] = np.nan
    return times, signals


@pytest.mark.parametrize("seed", range(3))
def test_batches_and_restarts_change_nothing(seed):
    times, signals = troubled(seed)
    whole, watch, told = Watch().play(times, signals), Watch(), []
    cuts = np.sort(np.random.default_rng(seed).choice(len(times) - 1, 60, replace=False)) + 1
    for rows in np.split(np.arange(len(times)), cuts):
        told += watch.play(times, signals, rows).told
        watch = Watch(learned=watch.table.save(watch.source))
    assert len(whole.pages) == 2
    assert told == whole.told
    assert watch.table.save(watch.source) == whole.table.save(whole.source)


def test_sources_in_one_batch_do_not_affect_each_other():
    (times, one), (_, other) = troubled(0), troubled(1)
    watch = Watch()
    sources = [watch.source, watch.table.add("b")]
    for source in sources:
        watch.table.add_signals(source, one)
    rows = np.stack([[each[name] for name in watch.source.names] for each in (one, other)])
    slots = np.tile([source.slot for source in sources], len(times))
    rows = rows.transpose(2, 0, 1).reshape(len(slots), -1)
    changes = list(watch.check.run(watch.batcher.of_rows(slots, MONDAY + times.repeat(2), rows)))
    for index, signals in enumerate((one, other)):
        own = [(times[row // 2], finding) for row, _, finding in changes if row % 2 == index]
        assert own == Watch().play(times, signals).told


def page_times():
    watch = Watch()
    watch.table.add_signals(watch.source, troubled(days=2)[1])
    records = watch.check._records  # plain Python reads a field as an attribute only of these
    if os.environ.get("NUMBA_DISABLE_JIT"):
        records.sources, *records.signals = (
            each.view((np.record, each.dtype)) for each in (records.sources, *records.signals)
        )
        watch.batcher._records.sources = watch.batcher._records.sources.view(np.recarray)
        watch.batcher._records.signals = [watch.batcher._records.signals[0].view(np.recarray)]
    return str([(page.time, page.ended) for page in watch.play(*troubled(days=2)).pages])


def test_plain_python_finds_the_same_as_the_compiled_kernels():
    script = f"from {__name__} import page_times; print(page_times())"
    plain = os.environ | {"NUMBA_DISABLE_JIT": "1", "PYTHONPATH": os.pathsep.join(sys.path)}
    printed = subprocess.check_output([sys.executable, "-c", script], env=plain, text=True)
    assert printed.strip() == page_times() != "[]"


def test_a_signal_takes_a_few_kilobytes():
    assert SIGNAL.itemsize + PAST.itemsize <= 2600


def test_the_usual_level_follows_the_day_and_leaves_out_a_fault():
    times, signals = shop(9)
    healthy = signals["cpu"].copy()
    signals["cpu"][times > 7.5 * DAY] += 200
    watch = Watch().play(times, signals)
    for hour in range(8 * 24, 9 * 24):
        [usual] = watch.check.usual(watch.source, "cpu", [int(MONDAY / HOUR) + hour]).values()
        assert usual == pytest.approx(healthy[during(times, hour * HOUR, HOUR)].mean(), rel=0.25)
