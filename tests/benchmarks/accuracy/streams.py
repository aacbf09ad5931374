"""The 31 streams, each with its budget."""

from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np

from siameseduo.errors import InputError
from siameseduo_replay.datasets.files import find, read_stream, released_stream
from siameseduo_replay.datasets.stream import Stream
from siameseduo_replay.datasets.synthetic import RECIPES, STREAMS_2025, generate
from tests.benchmarks.accuracy import packaged


@dataclass(frozen=True)
class Real:
    budget: float = 0.01
    shuffled: bool = False
    last: int | None = None  # where the paper's stream ends, if the file is longer


SYNTHETIC = list(STREAMS_2025)
REAL = {
    "keystroke": Real(0.1, last=1400),
    "digits": Real(shuffled=True),
    "emg_gestures": Real(0.1, shuffled=True, last=10_000),
    "gas_sensor_drift": Real(),
    "electricity": Real(),
    "office_occupancy": Real(),
    "wall_following_robot": Real(),
    "skab_pump_faults": Real(),
}
# Shuffled, and cut to 10,000 rows. They were dealt out in turn by name, before any was run.
TUNING = ["letter", "penbased", "satimage", "spambase"]
HELD_OUT = ["magic", "phoneme", "shuttle", "texture"]
_ROWS = 10_000
SPELLS = "emg in spells"  # of 100 readings, so that states last and single readings mislead
_DRIFTING = ["sea-abrupt", "blobs-recurrent", "sea-abrupt-imbalanced"]
_VARIED = ["keystroke", "gas_sensor_drift", "penbased"]
# Each part, and the streams of the kind that it is meant for.
MEANT_FOR = {
    "independent": ["emg_gestures"],  # classes differ in spread
    "correlated": ["digits", "letter", "penbased", "satimage"],  # features move together
    **dict.fromkeys(("neighbours", "matches", "stacking"), _VARIED),
    **dict.fromkeys(("clusters", "label_alarms", "saving", "choice"), _DRIFTING),
    "calibration": ["letter", "gas_sensor_drift", "skab_pump_faults"],  # many classes, or drift
    "unlabelled": ["keystroke", "digits"],
    "recall": ["penbased", "blobs-recurrent"],
    "departures": ["electricity", "office_occupancy", "skab_pump_faults"],  # levels wander
    "last_label": ["gas_sensor_drift", "skab_pump_faults"],
    "smoothing": [SPELLS],
}


_packaged = cache(packaged.tabular)


def file_of(name: str, folder: Path | None) -> Path | None:
    return find(folder, f"{name}.csv", f"{name}.csv.gz")


@cache
def _rows(name: str, folder: Path | None) -> Stream | None:
    if name in SYNTHETIC:
        released = released_stream(folder, name)
        return released and replace(released, drifts=RECIPES[name].drifts)
    if not (path := file_of(name, folder)):
        raise InputError(f"no {name}.csv or {name}.csv.gz under --data-dir")
    return read_stream(path)


def load(name: str, folder: Path | None, seed: int) -> Stream:
    """A synthetic stream is generated if `folder` lacks the released one."""
    if name in TUNING + HELD_OUT:
        return replace(_packaged(name).shuffled(seed).head(_ROWS).with_starters(10), named=False)
    if name == SPELLS:
        stream = _rows("emg_gestures", folder).with_starters(10)  # it is sorted by class
        spells = np.array_split(np.arange(len(stream)), len(stream) // 100)
        order = np.random.default_rng(seed).permutation(len(spells))
        return replace(stream.rows(np.concatenate([spells[n] for n in order])), named=False)
    stream = _rows(name, folder) or generate(name, seed)
    if name in REAL:
        stream = (stream.shuffled(seed) if REAL[name].shuffled else stream).with_starters(10)
    return replace(stream, named=False, times=None)
