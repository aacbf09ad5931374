"""Tables 7, 8 and 9 beside ours, and whether the methods differ."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean, variance

from scipy import stats

from siameseduo.learning.registry import PAPER_METHODS
from siameseduo_replay.datasets.papers import DATASETS
from siameseduo_replay.judge.significance import ALPHA, p_text, significance
from siameseduo_replay.reports.page import Block, Cell, HtmlTable, Row, Section
from siameseduo_replay.reports.scores import spread
from siameseduo_replay.reproduce import published
from siameseduo_replay.reproduce.plan import ABRUPT, METHODS, Setup, regenerated
from siameseduo_replay.reproduce.store import Result, ResultStore

NOT_RUN = Cell("not run", mark="absent")


@dataclass(frozen=True)
class PaperTable:
    """One of the paper's tables, and how far ours may be from it."""

    name: str
    data: Sequence[str]
    figures: published.Figures
    score: Callable[[Result], float]
    tolerance: Callable[[float | None], float]  # from the published deviation
    digits: int

    def scores(self, store: ResultStore, setup: Setup) -> list[float]:
        return list(map(self.score, store.results(setup)))

    def gap(self, store: ResultStore, data: str, method: str) -> tuple[float, bool] | None:
        """Ours less the published figure, and whether that is within the tolerance."""
        values = self.scores(store, Setup(data, method))
        if not values or (data, method) not in self.figures:
            return None
        mean, deviation = self.figures[data, method]
        return fmean(values) - mean, abs(fmean(values) - mean) <= self.tolerance(deviation)


TABLE_7 = PaperTable(
    "Table 7",
    ABRUPT,
    published.TABLE_7,
    lambda result: result.at(published.TABLE_7_AT),
    lambda deviation: max(0.1, 2 * (deviation or 0)),
    digits=2,
)
TABLE_8, TABLE_9 = (
    PaperTable(name, list(DATASETS), figures, score, lambda deviation: 0.05, digits=3)
    for name, figures, score in [
        ("Table 8", published.TABLE_8, lambda result: result.summary["gmean_final"]),
        ("Table 9", published.TABLE_9, lambda result: result.summary["pmauc"]),
    ]
)
PAPER_TABLES = (TABLE_7, TABLE_8, TABLE_9)


def repeats_text(counts: Sequence[int]) -> str:
    low, high = min(filter(None, counts), default=0), max(counts, default=0)
    return str(high) if low == high else f"{low} to {high}"


def _cell(table: PaperTable, store: ResultStore, data: str, method: str) -> Cell:
    values, note = table.scores(store, Setup(data, method)), ""
    if (data, method) in table.figures:
        mean, deviation = table.figures[data, method]
        note = f"paper {mean:.{table.digits}f}"
        note += "" if deviation is None else f" ({deviation:.{table.digits}f})"
    if not values:
        return Cell("not run", note, mark="absent")
    text, gap = spread(values, table.digits), table.gap(store, data, method)
    if gap is None:
        labels = [result.summary["labels_used"] for result in store.results(Setup(data, method))]
        return Cell(text, f"{fmean(labels):,.0f} labels")
    if gap[1]:
        return Cell(text, note, "agrees", "good")
    return Cell(text, note, f"differs by {gap[0]:+.{table.digits}f}", "bad")


def _beside_published(table: PaperTable, store: ResultStore, caption: str) -> HtmlTable:
    rows: list[Row] = []
    for data in table.data:
        runs = [store.results(Setup(data, method)) for method in METHODS]
        origins = " and ".join(sorted({each[0].origin for each in runs if each}))
        labels = [result.summary["labels_used"] for each in runs[:-1] for result in each]
        cells = [_cell(table, store, data, method) for method in METHODS]
        about = Cell(repeats_text(list(map(len, runs))), origins)
        rows.append([data, *cells, f"{fmean(labels):,.0f}" if labels else "-", about])
    return HtmlTable(["data", *METHODS, "labels", "repeats"], rows, caption)


def table_7(store: ResultStore, curves: Block) -> Section:
    caption = (
        "G-mean at reading 10,000 with a budget of 1%: mean (deviation). A cell agrees if it is"
        " within 0.10, or two published deviations, of the paper's. The paper does not name the"
        " variation; the abrupt one is inferred. "
        "Labels are those of the papers' methods, over all 18,000 readings."
    )
    return Section(
        "Table 7: synthetic streams", [_beside_published(TABLE_7, store, caption), curves]
    )


def tables_8_and_9(store: ResultStore, absent: Mapping[str, str]) -> Section:
    rule = "mean (deviation). A cell agrees if it is within 0.05 of the paper's."
    blocks: list[Block] = [
        _beside_published(TABLE_8, store, f"Table 8, the last G-mean: {rule}"),
        _beside_published(TABLE_9, store, f"Table 9, PMAUC over the last 500 readings: {rule}"),
        "The paper does not give its row order. Keystroke is streamed as recorded; the others are"
        " shuffled with each repeat's seed, so their deviations include the order's effect."
        " Features are scaled to [0, 1], as the paper says. That matters most for EMG: compare"
        " `siameseduo evaluate emg --method actisiamese --no-scale`.",
        *(f"{name} is not at hand: {cause}." for name, cause in absent.items()),
        "Data: " + "; ".join(f"{name} from {each.credit}" for name, each in DATASETS.items()) + ".",
    ]
    return Section("Tables 8 and 9: real streams", blocks)


def significances(store: ResultStore) -> Section:
    rows: list[Row] = []
    for table in (TABLE_7, TABLE_8):
        for data in table.data:
            scores = {method: table.scores(store, Setup(data, method)) for method in METHODS}
            if test := significance({method: v for method, v in scores.items() if v}):
                ranked = [test.differences[0].better]
                ranked += [d.worse for d in test.differences if d.better == ranked[0]]
                alike = [f"{d.better} and {d.worse}" for d in test.differences if not d.significant]
                unbroken = str(test).replace(" ", "\N{NO-BREAK SPACE}")
                anova = Cell(unbroken, f"{test.repeats} repeats")
                least = f"{test.least_difference:.3f}"
                rows.append([data, anova, least, ", ".join(ranked), "; ".join(alike) or "none"])
    header = ["data", "ANOVA", "least difference", "best first", "pairs not told apart"]
    caption = (
        "Repeated-measures ANOVA over seeds on the G-means of Tables 7 and 8, then Fisher's least"
        f" significant difference at {ALPHA:g}. Every pair that is not listed differs."
    )
    missing = "Not run: it needs two repeats of two methods."
    return Section("Significance", [HtmlTable(header, rows, caption) if rows else missing])


def _agreement(released: Sequence[float], generated: Sequence[float]) -> Cell:
    if min(len(released), len(generated)) < 2:
        return NOT_RUN
    text, note = spread(generated, 2), f"file {spread(released, 2)}"
    # Curves are stored to five places, so no variance is known to be below this.
    sides = [(fmean(v), max(variance(v), 1e-10) ** 0.5, len(v)) for v in (released, generated)]
    p = float(stats.ttest_ind_from_stats(*sides[0], *sides[1], equal_var=False).pvalue)
    if p < ALPHA / (len(ABRUPT) * len(PAPER_METHODS)):
        return Cell(text, note, f"differs, {p_text(p)}", "bad")
    return Cell(text, note, f"agrees, {p_text(p)}", "good")


def generators(store: ResultStore) -> Section:
    def cell(setup: Setup) -> Cell:
        files = [TABLE_7.score(each) for each in store.results(setup) if each.origin == "file"]
        return _agreement(files, TABLE_7.scores(store, regenerated(setup)))

    rows: list[Row] = [
        [data, *(cell(Setup(data, method)) for method in PAPER_METHODS)] for data in ABRUPT
    ]
    caption = (
        "Table 7 again, on a freshly generated stream for each seed, beside the authors' released"
        f" files (which need --data-dir). A cell differs if Welch's t-test gives"
        f" p < {ALPHA:g} / 12, as there are twelve."
    )
    return Section("Generated streams", [HtmlTable(["data", *PAPER_METHODS], rows, caption)])
