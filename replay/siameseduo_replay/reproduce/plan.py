"""Every run that the papers' experiments need."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from typing import Any

from siameseduo.learning.registry import PAPER_METHODS
from siameseduo_replay.datasets.papers import DATASETS
from siameseduo_replay.datasets.synthetic import STREAMS_2020, STREAMS_2025
from siameseduo_replay.reproduce.published import TABLE_7_AT

METHODS = (*PAPER_METHODS, "adaptive")
METHODS_2020 = PAPER_METHODS[:3]
ABRUPT = ("sea-abrupt", "circles-abrupt", "blobs-abrupt")
BUDGETS = (0.25, 0.1, 0.01)
MEMORY_AT = 1000
QUICK_REPEATS = 2


@dataclass(frozen=True)
class Setup:
    """One method on one stream, to be run with the seeds 0, 1, 2..."""

    data: str
    method: str
    budget: float | None = None  # None for the paper's
    options: dict[str, Any] = field(default_factory=dict)
    supervised: bool = False
    generated: bool = False  # even where the data is at hand
    readings: int | None = None  # stop early
    keeps_memory: bool = False

    @property
    def repeats(self) -> int:
        if self.keeps_memory or (self.generated and self.data in DATASETS):
            return 1
        return 30 if self.data in STREAMS_2020 else 10


def _augmented(interpolations: int, extrapolations: int, noises: int) -> Setup:
    copies = {"interpolations": interpolations, "extrapolations": extrapolations, "noises": noises}
    return Setup("sea-abrupt", "siameseduo", options=copies)


def at_budget(method: str, budget: float) -> Setup:
    return Setup("sea-abrupt", method, None if budget == 0.01 else budget)


def regenerated(setup: Setup) -> Setup:
    return replace(setup, generated=True, readings=TABLE_7_AT)


INTERPOLATIONS = {f"{count} interpolated": _augmented(count, 0, 0) for count in (1, 3, 5, 10)}
KINDS = {
    "9 interpolated": _augmented(9, 0, 0),
    "9 extrapolated": _augmented(0, 9, 0),
    "9 noisy": _augmented(0, 0, 9),
    "3 of each": Setup("sea-abrupt", "siameseduo"),
}
# Each picture's lines, by its title. No budget means that every label is given.
PANELS_2020 = {
    f"{data}, {f'{budget:.0%}' if budget else 'supervised'}": {
        method: Setup(data, method, budget, supervised=not budget) for method in METHODS_2020
    }
    for data in STREAMS_2020
    for budget in ((0.01, 0.05, None) if data.endswith("stationary") else (0.05, None))
}
_SETUPS_2020 = [setup for lines in PANELS_2020.values() for setup in lines.values()]
EXPERIMENTS: dict[str, list[Setup]] = {
    "table7": [Setup(data, method) for data in ABRUPT for method in METHODS],
    "real": [Setup(data, method) for data in DATASETS for method in METHODS],
    "generators": [regenerated(Setup(data, method)) for data in ABRUPT for method in PAPER_METHODS],
    "curves": [Setup(data, method) for data in STREAMS_2025 for method in METHODS],
    "budgets": [at_budget(method, budget) for budget in BUDGETS for method in PAPER_METHODS],
    "interpolations": list(INTERPOLATIONS.values()),
    "augmentations": list(KINDS.values()),
    "memory": [
        Setup(data, "siameseduo", readings=MEMORY_AT, keeps_memory=True)
        for data in ("keystroke", "digits")
    ],
    "sizes": [
        Setup(data, method, generated=True)
        for data in ("uwave", "starlight")
        for method in PAPER_METHODS
    ],
    "2020": [setup for setup in _SETUPS_2020 if not setup.supervised],
    "2020-supervised": [setup for setup in _SETUPS_2020 if setup.supervised],
}


def _is_quick(experiment: str, setup: Setup) -> bool:
    if experiment == "real":
        return setup.data in ("keystroke", "digits")
    if experiment == "2020-supervised":
        return setup.data.endswith("stationary") and setup.method == "actisiamese"
    return experiment in ("table7", "memory", "2020")


def planned(
    experiments: Collection[str] = (),
    data: Collection[str] = (),
    methods: Collection[str] = (),
    repeats: int | None = None,
    quick: bool = False,
) -> list[tuple[Setup, int]]:
    """Setups with their seeds, seed by seed, so that an early stop leaves all with a few."""
    setups: list[Setup] = []
    for name in experiments or EXPERIMENTS:
        for setup in EXPERIMENTS[name]:
            if quick and not experiments and not _is_quick(name, setup):
                continue
            wanted = (not data or setup.data in data) and (not methods or setup.method in methods)
            if wanted and setup not in setups:
                setups.append(setup)
    most = repeats or (QUICK_REPEATS if quick else None)
    runs = [(setup, seed) for setup in setups for seed in range(setup.repeats)[:most]]
    return sorted(runs, key=lambda run: run[1])
