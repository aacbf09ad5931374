"""A backtest's CPU and memory as its history grows, beside reading the file and the checks alone.

python -m tests.benchmarks.backtest
"""

import argparse
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd

from siameseduo.monitor.checks import Checks
from siameseduo.settings.model import ModelSettings
from siameseduo.signals.batch import Batcher
from siameseduo.tables import TableOptions, read_table
from siameseduo.times import DAY, format_times
from siameseduo_replay.reports.terminal import print_grid

SOURCES, SIGNALS, STEP, START = 10, 20, 300, 1_741_564_800
# It reports on itself, since `ru_maxrss` would start from this process's own peak.
MEASURED = """
import atexit, time
from siameseduo.cli import main
status = open("/proc/self/status")
atexit.register(lambda: print("CPU seconds:", time.process_time(), status.read()))
main()
"""


def write_history(path, days):
    times = np.arange(START, START + days * DAY, STEP).repeat(SOURCES)
    noise = np.random.default_rng(0).normal(50, 1, (len(times), SIGNALS))
    table = pd.DataFrame(noise + 10 * np.sin(2 * np.pi * times / DAY)[:, None]).round(2)
    table = table.add_prefix("s").assign(time=format_times(times))
    table["source"] = [f"host-{row % SOURCES}" for row in range(len(times))]
    if path.suffix == ".csv":
        table.to_csv(path, index=False)
    else:
        table.to_json(path, orient="records", lines=True)


def backtest(path):
    """Its CPU seconds and its peak megabytes, as a process of its own."""
    command = [sys.executable, "-c", MEASURED, "backtest", path]
    done = subprocess.run(command, cwd=path.parent, capture_output=True, text=True, check=True)
    seconds, status = done.stdout.split("CPU seconds:")[1].split(maxsplit=1)
    return float(seconds), int(status.split("VmHWM:")[1].split()[0]) / 1000


def floor(path):
    """The CPU seconds of reading the file once and passing it to the checks."""
    start = time.process_time()
    table = read_table(path, TableOptions(label_column="none"))
    checks = Checks(ModelSettings(detect=True), {}.get, Counter(), offline=True)
    batcher, slots = Batcher(checks.table), {}
    for name in dict.fromkeys(table.sources):
        checks.table.add_signals(source := checks.table.add(name), table.names)
        slots[name] = source.slot
    batch = batcher.of_rows([slots[name] for name in table.sources], table.times, table.features)
    for check in (checks.usual, checks.drift, checks.presence):
        list(check.run(batch))
    return time.process_time() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--days", type=int, default=7, help="Of the shorter history.")
    days, rows = parser.parse_args().days, []
    with tempfile.TemporaryDirectory() as folder:
        write_history(tiny := Path(folder, "tiny.csv"), 0.1)
        floor(tiny)  # compiles
        starting, _ = backtest(tiny)
        for name in ("history.csv", "history.jsonl"):
            for length in (days, 10 * days):
                write_history(path := Path(folder, name), length)
                seconds, megabytes = backtest(path)
                times_floor = (seconds - starting) / floor(path)
                figures = f"{seconds:.1f}", f"{times_floor:.1f}", f"{megabytes:.0f}"
                rows.append([name, str(length), *figures])
    print_grid(["", "days", "CPU s", "times the floor, once started", "peak MB"], rows)
    print(f"\n{SOURCES} sources of {SIGNALS} signals. Starting takes {starting:.1f} s of CPU.")


if __name__ == "__main__":
    main()
