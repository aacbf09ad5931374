"""The 2025 paper's curves and its other experiments."""

from collections.abc import Iterable, Mapping

import numpy as np

from siameseduo.learning.registry import PAPER_METHODS
from siameseduo_replay.datasets.papers import DATASETS
from siameseduo_replay.datasets.synthetic import RECIPES, STREAMS_2025
from siameseduo_replay.reports import plots
from siameseduo_replay.reports.page import Block, Cell, HtmlTable, Row, Section
from siameseduo_replay.reports.scores import spread
from siameseduo_replay.reproduce import plan
from siameseduo_replay.reproduce.plan import Setup
from siameseduo_replay.reproduce.store import ResultStore
from siameseduo_replay.reproduce.tables import NOT_RUN, repeats_text

_READ_AT = (8000, 12_000, 18_000)


def curves(
    store: ResultStore, panels: Mapping[str, Mapping[str, Setup]], columns: int = 3
) -> Block:
    """For each title, its lines by name. Those that were not run are named in the caption."""
    counts: list[int] = []
    drawn, missing = [], []
    for title, setups in panels.items():
        runs = {name: each for name, setup in setups.items() if (each := store.results(setup))}
        if not runs:
            missing.append(title)
            continue
        counts += map(len, runs.values())
        lines = {name: np.array([run.curve for run in each]) for name, each in runs.items()}
        data, first = next(iter(setups.values())).data, next(iter(runs.values()))[0]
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


def method_curves(store: ResultStore, names: Iterable[str]) -> Block:
    panels = {data: {method: Setup(data, method) for method in plan.METHODS} for data in names}
    return curves(store, panels)


def learning_curves(store: ResultStore) -> Section:
    # A column for each family, and a row for each variation.
    names = np.array(list(STREAMS_2025)).reshape(3, -1).T.ravel().tolist()
    return Section("Learning curves", [method_curves(store, names), method_curves(store, DATASETS)])


def _readings_table(store: ResultStore, setups: Mapping[str, Setup], what: str) -> HtmlTable:
    rows: list[Row] = []
    for name, setup in setups.items():
        if runs := store.results(setup):
            scores = [spread([run.at(reading) for run in runs], 2) for reading in _READ_AT]
            whole = spread([run.summary["gmean_mean"] for run in runs], 2)
            labels = f"{np.mean([run.summary['labels_used'] for run in runs]):,.0f}"
            rows.append([name, *scores, whole, labels, str(len(runs))])
        else:
            rows.append([name, *[NOT_RUN] * (len(_READ_AT) + 1), "-", "0"])
    header = [what, *(f"at {at:,}" for at in _READ_AT), "whole stream", "labels", "repeats"]
    return HtmlTable(header, rows, "G-mean on sea-abrupt: mean (deviation).")


def budgets(store: ResultStore) -> Section:
    panels = {
        f"budget {budget:.0%}": {method: plan.at_budget(method, budget) for method in PAPER_METHODS}
        for budget in plan.BUDGETS
    }
    setups = {
        f"{method}, {budget:.0%}": plan.at_budget(method, budget)
        for budget in plan.BUDGETS
        for method in PAPER_METHODS
    }
    lead = "The paper has SiameseDuo++ at 1% near 0.45 at reading 8,000, and then near 0.80."
    table = _readings_table(store, setups, "method and budget")
    return Section("Budgets", [lead, curves(store, panels), table])


def augmentations(store: ResultStore) -> Section:
    blocks: list[Block] = [
        "SiameseDuo++ on sea-abrupt at 1%, by what is made from each example in the memory: first"
        " interpolations alone, then each kind alone against the mix."
    ]
    for setups in (plan.INTERPOLATIONS, plan.KINDS):
        blocks += [curves(store, {"": setups}), _readings_table(store, setups, "augmentations")]
    return Section("Augmentation", blocks)


def memory(store: ResultStore) -> Section:
    panels = {
        setup.data: (np.array(run.memory[0]), np.array(run.memory[1]), run.memory[2])
        for setup in plan.EXPERIMENTS["memory"]
        for run in store.results(setup)[:1]
        if run.memory
    }
    caption = (
        f"SiameseDuo++'s encoded memory at reading {plan.MEMORY_AT:,} (rings) and its"
        " augmentations (dots), a colour for each class, on the memory's first two principal"
        " components."
    )
    return Section("Encoded memory", [plots.scatters(panels, caption) if panels else "Not run."])


def sizes(store: ResultStore) -> Section:
    rows: dict[str, Row] = {}
    for setup in plan.EXPERIMENTS["sizes"]:
        dataset, runs = DATASETS[setup.data], store.results(setup)
        layers = ", ".join(map(str, [dataset.features, *dataset.options["encoder"]]))
        row = rows.setdefault(setup.data, [f"as for {setup.data}: {layers}"])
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
    table = HtmlTable(["layers", *PAPER_METHODS], list(rows.values()), caption)
    return Section("The largest networks", [table])
