"""The 2025 paper's curves and its other experiments."""

from collections.abc import Mapping, Sequence

import numpy as np

from siameseduo.learning.registry import PAPER_METHODS
from siameseduo_replay.data.papers import DATASETS
from siameseduo_replay.data.synthetic import RECIPES, STREAMS_2025
from siameseduo_replay.reports import plots
from siameseduo_replay.reports.page import Block, Cell, Row, Section, Table
from siameseduo_replay.reproduce import plan
from siameseduo_replay.reproduce.plan import Trial
from siameseduo_replay.reproduce.store import Store
from siameseduo_replay.reproduce.tables import NOT_RUN, repeats_text
from siameseduo_replay.results import spread

_READ_AT = (8000, 12_000, 18_000)


def curves(store: Store, panels: Mapping[str, Mapping[str, Trial]], columns: int = 3) -> Block:
    """For each title, its lines by name. Those that were not run are named in the caption."""
    counts: list[int] = []
    drawn, missing = [], []
    for title, trials in panels.items():
        runs = {name: each for name, trial in trials.items() if (each := store.results(trial))}
        if not runs:
            missing.append(title)
            continue
        counts += map(len, runs.values())
        lines = {name: np.array([run.curve for run in each]) for name, each in runs.items()}
        data, first = next(iter(trials.values())).data, next(iter(runs.values()))[0]
        drifts = RECIPES[data].drifts if data in RECIPES else ()
        drawn.append(plots.Panel(title, first.positions, lines, drifts))
    if not drawn:
        return "The curves were not run."
    repeats = repeats_text(counts)
    caption = f"Prequential G-mean, with a band of one standard error. Repeats: {repeats}."
    if any(panel.drifts for panel in drawn):
        caption += " A dashed line is a drift, where the recalls start afresh."
    if missing:
        caption += f" Not run: {', '.join(missing)}."
    return plots.curves(drawn, caption, columns=columns)


def _by_method(names: Sequence[str]) -> dict[str, dict[str, Trial]]:
    return {data: {method: Trial(data, method) for method in plan.METHODS} for data in names}


def abrupt_curves(store: Store) -> Block:
    return curves(store, _by_method(plan.ABRUPT))


def learning_curves(store: Store) -> Section:
    # A column for each family, and a row for each variation.
    names = np.array(list(STREAMS_2025)).reshape(3, -1).T.ravel().tolist()
    blocks = [curves(store, _by_method(names)), curves(store, _by_method(list(DATASETS)))]
    return Section("Learning curves", blocks)


def _readings_table(store: Store, trials: Mapping[str, Trial], what: str) -> Table:
    rows: list[Row] = []
    for name, trial in trials.items():
        if runs := store.results(trial):
            scores = [spread([run.at(reading) for run in runs], 2) for reading in _READ_AT]
            whole = spread([run.summary["gmean_mean"] for run in runs], 2)
            labels = f"{np.mean([run.summary['labels_used'] for run in runs]):,.0f}"
            rows.append([name, *scores, whole, labels, str(len(runs))])
        else:
            rows.append([name, *[NOT_RUN] * (len(_READ_AT) + 1), "-", "0"])
    header = [what, *(f"at {at:,}" for at in _READ_AT), "whole stream", "labels", "repeats"]
    return Table(header, rows, "G-mean on sea-abrupt: mean (deviation).")


def budgets(store: Store) -> Section:
    panels = {
        f"budget {budget:.0%}": {method: plan.at_budget(method, budget) for method in PAPER_METHODS}
        for budget in plan.BUDGETS
    }
    trials = {
        f"{method}, {budget:.0%}": plan.at_budget(method, budget)
        for budget in plan.BUDGETS
        for method in PAPER_METHODS
    }
    lead = "The paper has SiameseDuo++ at 1% near 0.45 at reading 8,000, and then near 0.80."
    table = _readings_table(store, trials, "method and budget")
    return Section("Budgets", [lead, curves(store, panels), table])


def augmentations(store: Store) -> Section:
    blocks: list[Block] = [
        "SiameseDuo++ on sea-abrupt at 1%, by what is made from each example in the memory: first"
        " interpolations alone, then each kind alone against the mix."
    ]
    for trials in (plan.INTERPOLATIONS, plan.KINDS):
        blocks += [curves(store, {"": trials}), _readings_table(store, trials, "augmentations")]
    return Section("Augmentation", blocks)


def memory(store: Store) -> Section:
    panels = {
        trial.data: (np.array(run.memory[0]), np.array(run.memory[1]), run.memory[2])
        for trial in plan.EXPERIMENTS["memory"]
        for run in store.results(trial)[:1]
        if run.memory
    }
    caption = (
        f"SiameseDuo++'s encoded memory at reading {plan.MEMORY_AT:,} (rings) and its"
        " augmentations (dots), a colour for each class, on the memory's first two principal"
        " components."
    )
    return Section("Encoded memory", [plots.scatters(panels, caption) if panels else "Not run."])


def sizes(store: Store) -> Section:
    rows: dict[str, Row] = {}
    for trial in plan.EXPERIMENTS["sizes"]:
        dataset, runs = DATASETS[trial.data], store.results(trial)
        layers = ", ".join(map(str, [dataset.features, *dataset.options["encoder"]]))
        row = rows.setdefault(trial.data, [f"as for {trial.data}: {layers}"])
        if runs:
            summary = runs[0].summary
            cost = f"{summary['labels_used']:.0f} labels, {summary['seconds']:.1f} s"
            row.append(Cell(f"{summary['gmean_final']:.2f}", cost))
        else:
            row.append(NOT_RUN)
    caption = (
        "Last G-mean on 1,000 generated noisy waves of each dataset's width and classes. This shows"
        " that networks of these sizes train. It says nothing about the datasets."
    )
    table = Table(["layers", *PAPER_METHODS], list(rows.values()), caption)
    return Section("The largest networks", [table])
