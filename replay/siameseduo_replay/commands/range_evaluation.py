"""Commands with `--ranges`: from their flags to a trial and its scores."""

import logging
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from siameseduo.errors import InputError
from siameseduo.names import class_name, matches
from siameseduo.settings import Settings
from siameseduo.settings.model import ModelSettings
from siameseduo.setup.history import read_history
from siameseduo.setup.work_orders import options_for_orders, read_orders
from siameseduo.tables import TableOptions
from siameseduo_replay.commands.flags import OutputFlags, RangeFlags, StreamFlags
from siameseduo_replay.delay import Delay
from siameseduo_replay.live.client import ModelClient
from siameseduo_replay.offline import learner_for
from siameseduo_replay.output import check_writable, print_grid, print_json, progress_bar
from siameseduo_replay.plant.live import LivePlant
from siameseduo_replay.plant.offline import OfflinePlant
from siameseduo_replay.plant.scores import TITLES, EventScores
from siameseduo_replay.plant.trial import Plant, Run, Trial, play
from siameseduo_replay.results import measure_text, summary_json, write_predictions
from siameseduo_replay.trace import Summary

log = logging.getLogger(__name__)

_HELD_OUT = "held_out_"
_ALSO_SHOWN = {
    "ranges_given": "ranges given",
    "labels_used": "questions answered",
    "readings": "readings",
    "balanced_accuracy": "balanced accuracy, reading by reading",
    "seconds": "seconds",
}


class RangeEvaluation:
    def __init__(
        self,
        data: str,
        settings: ModelSettings,
        flags: RangeFlags,
        stream: StreamFlags,
        table: TableOptions,
        output: OutputFlags,
    ) -> None:
        assert flags.ranges is not None
        stream.refuse_beside("--ranges", allowed=["label_delay", "normal", "data_dir"])
        check_writable(output.predictions, Path(data), flags.ranges)
        check_writable(output.report, Path(data), flags.ranges, output.predictions)
        delay = Delay.parse(stream.label_delay)
        self._settings = settings.model_copy(update={"normal": stream.normal or settings.normal})
        if not self._settings.normal_classes:
            raise InputError("--ranges needs --normal, the class that is no fault")
        self._output = output

        layout = options_for_orders(table, flags.ranges_time_format, beside_history=True)
        orders = read_orders(flags.ranges, layout)
        history = read_history(Path(data), table, orders, settings)
        orders = list(history.orders)
        if flags.otherwise:
            history.fill(class_name(flags.otherwise))
        if all(self._settings.is_fault(order.label) for order in history.orders):
            raise InputError(
                f"no range has the --normal class {self._settings.normal_classes[0]!r}: if the "
                "time between them is normal, say so with --otherwise"
            )
        empty = [order for order in orders if not len(history.within(order))]
        if len(empty) == len(orders):
            raise InputError(f"no range has readings in {data}: check the sources and --timezone")
        for order in empty:
            log.warning(
                "%s: %s is left out: %s has no readings in it", flags.ranges, order.place, data
            )
        held_out = _matching(list(history.rows), flags.hold_out or ())
        after = flags.ranges_after or "range"
        self._trial = Trial(Path(data).name, history, delay, after, held_out)

    def evaluate(self, repeats: int) -> None:
        self._publish(self._runs(repeats), self._settings.method)

    def summaries(self, repeats: int) -> list[Summary]:
        return [self._summary(run, self._scores(run)) for run in self._runs(repeats)]

    def replay(self, settings: Settings, model: str, rate: float | None, timeout: float) -> None:
        with ModelClient(settings, model, timeout) as client:
            client.open()
            run = self._play(LivePlant(client, self._trial.history, self._settings, rate))
        if not run.events:
            log.warning("no event came: the workers' own settings must name the normal classes")
        self._publish([run], f"Model {model}")

    def _runs(self, repeats: int) -> list[Run]:
        settings, history = self._settings, self._trial.history
        seeds = range(settings.seed, settings.seed + repeats)
        return [self._play(OfflinePlant(history, learner_for(settings, seed))) for seed in seeds]

    def _scores(self, run: Run) -> EventScores:
        history, is_fault = self._trial.history, self._settings.is_fault
        return EventScores(history, is_fault, run.events, run.trace.queried)

    def _play(self, plant: Plant) -> Run:
        with progress_bar() as bar:
            task = bar.add_task(self._trial.name, total=len(self._trial.history), status="")
            return play(self._trial, plant, self._settings, partial(bar.advance, task))

    def _publish(self, runs: Sequence[Run], subject: str) -> None:
        trial, settings, output = self._trial, self._settings, self._output
        scores = list(map(self._scores, runs))
        summaries = list(map(self._summary, runs, scores))
        groups = {"all sources": ""} | ({"held out": _HELD_OUT} if trial.held_out else {})
        header = ["", *groups]
        rows = [
            [title, *(measure_text(summaries, prefix + name) for prefix in groups.values())]
            for name, title in TITLES.items()
        ]
        for name, title in _ALSO_SHOWN.items():
            rows.append([title, measure_text(summaries, name), *[""] * (len(groups) - 1)])
        if output.predictions:
            write_predictions(output.predictions, [run.trace for run in runs], settings.seed)
        if output.report:
            from siameseduo_replay.plant.report import write_report

            write_report(output.report, subject, (header, rows), trial, runs, scores[0])
        if output.json:
            print_json(summary_json(summaries))
        else:
            print_grid(header, rows)

    def _summary(self, run: Run, scores: EventScores) -> Summary:
        held_out = scores.summary(self._trial.held_out) if self._trial.held_out else {}
        return (
            scores.summary()
            | {_HELD_OUT + name: value for name, value in held_out.items()}
            | {"ranges_given": run.ranges_given}
            | run.trace.summary()
        )


def _matching(sources: Sequence[str], patterns: Sequence[str]) -> set[str]:
    found: set[str] = set()
    for pattern in patterns:
        if not (own := {s for s in sources if matches(s, pattern)}):
            raise InputError(f"--hold-out {pattern!r} is no source, such as {sources[0]!r}")
        found |= own
    return found
