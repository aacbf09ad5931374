"""The 2025 paper's real datasets, by name: read from a folder, or fetched into a cache."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np

from siameseduo.errors import InputError
from siameseduo.tables import TableOptions
from siameseduo_replay.datasets.files import find, joined, read_stream
from siameseduo_replay.datasets.stream import Stream

UCR_URL = "https://timeseriesclassification.com/aeon-toolkit/"
# A mirror at a fixed commit, as we know of no direct address at the publishers' archive.
KEYSTROKE_URL = (
    "https://raw.githubusercontent.com/raulsenaferreira/AMANDA/"
    "57256a339063ac622f6adab58cc0583d59a47935/data/real/keystroke/"
)


class AbsentDataError(InputError):
    """A dataset is not at hand. The text says how to get it."""


def _fetched(base: str, name: str, unzip: bool = False) -> Path:
    """No publisher gives a checksum, so `load` checks what is read instead."""
    import pooch

    cache = Path(os.environ.get("SIAMESEDUO_CACHE_DIR") or pooch.os_cache("siameseduo")) / "data"
    pooch.get_logger().setLevel("WARNING")
    advice = f"download {base}{name}{', unpack it' * unzip} and give its folder as --data-dir"
    if os.environ.get("SIAMESEDUO_OFFLINE") and not (cache / name).exists():
        raise AbsentDataError(f"{name} is not fetched while offline: {advice}")
    try:
        processor = pooch.Unzip(extract_dir=Path(name).stem) if unzip else None
        pooch.retrieve(base + name, None, name, cache, processor)
    except (OSError, BadZipFile) as error:
        (cache / name).unlink(missing_ok=True)
        raise AbsentDataError(f"cannot fetch {name} ({type(error).__name__}): {advice}") from error
    return cache / (Path(name).stem if unzip else name)


def _keystroke(folder: Path | None) -> Stream:
    path = find(folder, "keystroke.txt") or _fetched(KEYSTROKE_URL, "keystroke.txt")
    return read_stream(path, TableOptions(label_column="11", header_row=0))


def _digits(folder: Path | None) -> Stream:
    from sklearn.datasets import load_digits

    digits = load_digits()
    return Stream("digits", digits.feature_names, digits.data, list(map(str, digits.target)))


def _emg(folder: Path | None) -> Stream:
    if whole := find(folder, "emg_gestures.csv", "emg_gestures.csv.gz"):
        return read_stream(whole)
    parts = [path for gesture in range(4) if (path := find(folder, f"emg/{gesture}.csv"))]
    if len(parts) < 4:
        raise AbsentDataError(
            "emg needs a Kaggle login: download https://www.kaggle.com/datasets/kyr7plus/emg-4,"
            " put 0.csv to 3.csv in DIR/emg/ and give --data-dir DIR"
        )
    layout = TableOptions(label_column="65", header_row=0)
    return joined("emg/0.csv to 3.csv", [read_stream(path, layout) for path in parts])


def _ucr(archive: str) -> Callable[[Path | None], Stream]:
    def halves(folder: Path | None) -> list[Path]:
        stems = f"{archive}_TRAIN", f"{archive}_TEST"
        return [path for stem in stems if (path := find(folder, f"{stem}.tsv", f"{stem}.ts"))]

    def read(folder: Path | None) -> Stream:
        paths = halves(folder) or halves(_fetched(UCR_URL, f"{archive}.zip", unzip=True))
        if len(paths) < 2:
            raise AbsentDataError(f"{archive} needs a _TRAIN and a _TEST file, as .tsv or .ts")
        return joined(archive, list(map(read_stream, paths)))

    return read


@dataclass(frozen=True)
class Dataset:
    read: Callable[[Path | None], Stream]
    features: int
    classes: int
    budget: float
    credit: str
    options: dict[str, Any] = field(default_factory=lambda: {"encoder": [128, 64]})
    shuffled: bool = True
    readings: int | None = None  # how many the paper streams, where the file has more


DATASETS = {
    "keystroke": Dataset(
        _keystroke,
        features=10,
        classes=4,
        budget=0.1,
        credit="Souza, Silva, Gama and Batista (2015), from Killourhy and Maxion's data",
        shuffled=False,
        readings=1400,
    ),
    "digits": Dataset(
        _digits, features=64, classes=10, budget=0.01, credit="Alpaydin and Kaynak (1998)"
    ),
    "uwave": Dataset(
        _ucr("UWaveGestureLibraryAll"),
        features=945,
        classes=8,
        budget=0.05,
        credit="the UCR archive",
        options={"encoder": [512, 128]},
    ),
    "starlight": Dataset(
        _ucr("StarLightCurves"),
        features=1024,
        classes=3,
        budget=0.01,
        credit="the UCR archive",
        options={"encoder": [128, 64], "s2_rate": 0.0001},
    ),
    "emg": Dataset(
        _emg,
        features=64,
        classes=4,
        budget=0.1,
        credit="Kirill Yashuk",
        options={"encoder": [512, 512], "s2_hidden": 32, "s2_l2": 0},
        readings=10_000,
    ),
}


def load(name: str, folder: Path | None = None) -> Stream:
    dataset, own = DATASETS[name], find(folder, f"{name}.csv", f"{name}.csv.gz")
    stream = read_stream(own) if own else dataset.read(folder)
    if (len(stream.names), len(stream.classes)) != (dataset.features, dataset.classes):
        raise InputError(
            f"{name} has {dataset.features} features and {dataset.classes} classes, but"
            f" {stream.name} has {len(stream.names)} and {len(stream.classes)}"
        )
    return replace(stream, name=name)


def stand_in(name: str, seed: int) -> Stream:
    """Noisy waves of a dataset's shape. They exercise its networks, and say nothing about it."""
    dataset, rng = DATASETS[name], np.random.default_rng(seed)
    classes = rng.integers(dataset.classes, size=1000)
    waves = np.sin(np.outer(classes + 1, np.linspace(0, 2 * np.pi, dataset.features)))
    names = [f"x{index + 1}" for index in range(dataset.features)]
    return Stream(name, names, rng.normal(waves, 0.5), list(map(str, classes)))
