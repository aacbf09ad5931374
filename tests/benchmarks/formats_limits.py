"""How time and memory grow at ten times the usual size, and how quickly a limit refuses.

Each case runs in a fork whose memory is capped at 1 GiB more than it began with.
"""

import gzip
import json
import logging
import multiprocessing
import resource
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from siameseduo import limits
from siameseduo.checks.classifier.reader import FeatureReader
from siameseduo.errors import InputError
from siameseduo.messages.readings import ReadingDecoder
from siameseduo.model.labels.classes import Classes
from siameseduo.settings.input import InputSettings
from siameseduo.settings.model import ModelSettings
from siameseduo.tables import read_table
from tests.messages.producers import record

CAP = 1 << 30


def messages(values, **settings):
    records = [record(value) for value in values]

    def run():
        readings, refusals = ReadingDecoder(InputSettings()).decode(records)
        for _, cause in [
            *refusals,
            *FeatureReader(ModelSettings(**settings)).read(readings).refused,
        ]:
            raise InputError(cause)

    return run


def table(folder, name, rows, columns):
    values = np.random.default_rng(0).normal(size=(rows, columns)).round(4)
    frame, path = pd.DataFrame(values).add_prefix("s"), folder / f"{rows}-{columns}-{name}"
    writers = {"csv": frame.to_csv, "parquet": frame.to_parquet, "xlsx": frame.to_excel}
    writers[name.rpartition(".")[2]](path, index=False)
    return lambda: read_table(path)


def packed(folder, name, chunk, times):
    (folder / name).write_bytes(gzip.compress(chunk) * times)
    return lambda: read_table(folder / name)


def growth(folder):
    def fields(count):
        return {f"s{at}": 0.5 for at in range(count)}

    def by_source(sources, each):
        return [{"source": f"p{at % sources}", "v": 0.5} for at in range(sources * each)]

    return {
        "100 features": lambda k: messages([fields(100 * k)] * 2000),
        "100 nested features": lambda k: messages([{"a": {"b": fields(100 * k)}}] * 500),
        "1,000 readings a message": lambda k: messages([[fields(4)] * 1000 * k] * 10),
        "1,000 sources in windows": lambda k: messages(by_source(1000 * k, 16), window={"size": 8}),
        "windows of 1,024": lambda k: messages(by_source(1, 16_384 * k), window={"size": 1024 * k}),
        "CSV, 50,000 rows": lambda k: table(folder, "t.csv", 50_000 * k, 10),
        "CSV, 500 columns": lambda k: table(folder, "t.csv", 200, 500 * k),
        "Parquet, 50,000 rows": lambda k: table(folder, "t.parquet", 50_000 * k, 10),
        ".xlsx, 2,000 rows": lambda k: table(folder, "t.xlsx", 2000 * k, 10),
    }


def past_limits(folder):
    def admit_classes():
        classes = Classes([])
        for at in range(10 * limits.CLASSES):
            classes.admit(f"class {at}")

    return {
        "a message of 9 MB": messages([b" " * 10 * limits.MESSAGE_BYTES]),
        "nesting of 1,000": messages([b'{"a":' * 1000 + b"1" + b"}" * 1000]),
        "nesting of 400,000": messages([b"[" * 400_000 + b"]" * 400_000]),
        "163,840 features": messages([{"features": [0] * 10 * limits.FEATURES}]),
        "200,000 readings": messages([[{}] * 10 * limits.READINGS_IN_MESSAGE]),
        "a long name over an array": messages([{"n" * 400_000: [0] * 90_000}]),
        "unclosed quotes": messages([b'"\\' * 400_000]),
        "2,560 classes": admit_classes,
        "a line of 10 GiB": packed(folder, "line.csv.gz", b"1" * (1 << 24), 640),
        "200,000 columns": packed(folder, "wide.csv.gz", b"1," * 200_000 + b"\n", 100),
        "JSON Lines, all keys new": packed(
            folder,
            "keys.jsonl.gz",
            "\n".join(json.dumps({at: 1}) for at in range(99_999)).encode(),
            1,
        ),
    }


def kilobytes(field):
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(field))


def measured(run):
    """CPU seconds, the rise of peak memory in MB, and the refusal if there was one."""

    def child():
        resource.setrlimit(resource.RLIMIT_DATA, (kilobytes("VmData") * 1024 + CAP,) * 2)
        before, started, cause = kilobytes("VmHWM"), time.process_time(), None
        try:
            run()
        except InputError as error:
            cause = str(error).rpartition(": ")[2]
        results.put((time.process_time() - started, (kilobytes("VmHWM") - before) / 1024, cause))

    context = multiprocessing.get_context("fork")
    results, process = context.SimpleQueue(), context.Process(target=child)
    process.start()
    process.join()
    assert process.exitcode == 0
    return results.get()


def main():
    logging.disable()
    with tempfile.TemporaryDirectory() as name:
        for case, make in growth(Path(name)).items():
            (seconds, size, cause), (more_seconds, more_size, more_cause) = (
                measured(make(k)) for k in (1, 10)
            )
            assert cause is more_cause is None, more_cause
            print(
                f"{case:27}{seconds:6.2f} s{size:5.0f} MB; ten times:{more_seconds:6.2f} s "
                f"({more_seconds / seconds:4.1f} x){more_size:5.0f} MB"
            )
        for case, run in past_limits(Path(name)).items():
            seconds, size, cause = measured(run)
            assert cause, case
            print(f"{case:27}{seconds:6.2f} s{size:5.0f} MB; {cause[:70]}")


if __name__ == "__main__":
    main()
