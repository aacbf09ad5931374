"""The 23 streams, each with its budget."""

from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from siameseduo.errors import InputError
from siameseduo_replay.data.files import find, read_stream, released_stream
from siameseduo_replay.data.stream import Stream
from siameseduo_replay.data.synthetic import RECIPES, STREAMS_2025, generate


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
ABLATED = [
    "sea-abrupt",
    "blobs-recurrent",
    "keystroke",
    "digits",
    "gas_sensor_drift",
    "office_occupancy",
]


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
    stream = _rows(name, folder) or generate(name, seed)
    if name in REAL:
        stream = (stream.shuffled(seed) if REAL[name].shuffled else stream).with_starters(10)
    return replace(stream, named=False, times=None)
