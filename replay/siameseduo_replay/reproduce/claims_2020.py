"""The 2020 paper's experiments, and whether each of its claims holds in them."""

from collections.abc import Callable
from dataclasses import dataclass
from statistics import fmean

import numpy as np

from siameseduo.learning.method import Floats
from siameseduo_replay.reports.page import Cell, HtmlTable, Row, Section
from siameseduo_replay.reports.scores import spread
from siameseduo_replay.reproduce.figures import curves
from siameseduo_replay.reproduce.plan import METHODS_2020, PANELS_2020, Setup
from siameseduo_replay.reproduce.store import STEP, ResultStore
from siameseduo_replay.reproduce.tables import NOT_RUN, repeats_text

FAMILIES = ("sea4", "circles10")
_DRIFT = 2500 // STEP


@dataclass(frozen=True)
class PaperClaim:
    words: str
    test: str
    setups: Callable[[str], list[Setup]]  # for a family of streams
    judge: Callable[[str, list[Floats]], tuple[bool, str]]  # from the setups' mean curves


def _siamese_and_actiq(variation: str) -> Callable[[str], list[Setup]]:
    return lambda family: [
        Setup(f"{family}-{variation}", method, 0.05) for method in ("actisiamese", "actiq")
    ]


def _against(siamese: float, actiq: float) -> str:
    return f"ActiSiamese {siamese:.3f}, ActiQ {actiq:.3f}"


def _near_supervised(family: str, means: list[Floats]) -> tuple[bool, str]:
    active, supervised = means[0][-1], means[1][-1]
    return active >= 0.995 * supervised, f"{active:.3f}, supervised {supervised:.3f}"


def _others_fail(family: str, means: list[Floats]) -> tuple[bool, str]:
    baseline, actiq = means[0][-1], means[1][-1]
    return max(baseline, actiq) < 0.05, f"baseline {baseline:.3f}, ActiQ {actiq:.3f}"


def _sooner(family: str, means: list[Floats]) -> tuple[bool, str]:
    level, end = 0.9 * means[0][-1], STEP * len(means[0])
    siamese, actiq = (STEP * int(np.flatnonzero(m < level).max(initial=-1) + 2) for m in means)
    later = f"not by {end:,}" if actiq > end else f"at {actiq:,}"
    return actiq - siamese >= 2000, f"{level:.2f}: ActiSiamese at {siamese:,}, ActiQ {later}"


def _withstands(family: str, means: list[Floats]) -> tuple[bool, str]:
    siamese, actiq = (fmean(mean) for mean in means)
    return siamese > actiq, _against(siamese, actiq)


def _forgets_slowly(family: str, means: list[Floats]) -> tuple[bool, str]:
    siamese, actiq = (fmean(mean[_DRIFT:]) for mean in means)
    return siamese < actiq, _against(siamese, actiq)


def _winner(family: str, means: list[Floats]) -> tuple[bool, str]:
    siamese, actiq = means[0][-1], means[1][-1]
    return siamese > actiq if family == "sea4" else actiq > siamese, _against(siamese, actiq)


CLAIMS = [
    PaperClaim(
        "At 1%, ActiSiamese ends within 0.5% of its supervised score.",
        "last G-mean, stationary",
        lambda family: [
            Setup(f"{family}-stationary", "actisiamese", 0.01),
            Setup(f"{family}-stationary", "actisiamese", supervised=True),
        ],
        _near_supervised,
    ),
    PaperClaim(
        "At 1%, the other two score 0.",
        "last G-mean below 0.05, stationary",
        lambda family: [Setup(f"{family}-stationary", name, 0.01) for name in METHODS_2020[:2]],
        _others_fail,
    ),
    PaperClaim(
        "At 5%, ActiSiamese learns thousands of readings sooner than ActiQ.",
        "stays above 90% of ActiSiamese's last G-mean at least 2,000 readings sooner",
        _siamese_and_actiq("stationary"),
        _sooner,
    ),
    PaperClaim(
        "At 5%, ActiSiamese withstands imbalance better than ActiQ.",
        "higher mean G-mean, imbalanced",
        _siamese_and_actiq("imbalance"),
        _withstands,
    ),
    PaperClaim(
        "After drift, ActiSiamese forgets more slowly than ActiQ.",
        "lower mean G-mean after the drift, at 5%",
        _siamese_and_actiq("drift"),
        _forgets_slowly,
    ),
    PaperClaim(
        "With drift and imbalance, ActiSiamese wins on sea4 and ActiQ on circles10.",
        "last G-mean, at 5%",
        _siamese_and_actiq("both"),
        _winner,
    ),
]


def verdict(store: ResultStore, claim: PaperClaim, family: str) -> Cell:
    runs = [store.results(setup) for setup in claim.setups(family)]
    if not all(runs):
        return NOT_RUN
    means = [np.mean([run.curve for run in each], axis=0) for each in runs]
    held, evidence = claim.judge(family, means)
    repeats = f"repeats: {repeats_text(list(map(len, runs)))}"
    return Cell(evidence, repeats, *(("held", "good") if held else ("not held", "bad")))


def section(store: ResultStore) -> Section:
    verdicts: list[Row] = [
        [claim.words, claim.test, *(verdict(store, claim, family) for family in FAMILIES)]
        for claim in CLAIMS
    ]
    rows: list[Row] = []
    for title, setups in PANELS_2020.items():
        lasts = [[run.curve[-1] for run in store.results(setup)] for setup in setups.values()]
        cells: Row = [spread(values) if values else NOT_RUN for values in lasts]
        rows.append([title, *cells, repeats_text(list(map(len, lasts)))])
    return Section(
        "ActiSiamese (2020)",
        [
            HtmlTable(
                ["claim", "our test", *FAMILIES],
                verdicts,
                "The paper states its claims in words. Each is tested on the mean over repeats."
                " The 2025 paper's discs stand in for circles10.",
            ),
            curves(store, PANELS_2020),
            HtmlTable(["stream", *METHODS_2020, "repeats"], rows, "Last G-mean: mean (deviation)."),
        ],
    )
