"""Runs of a stream: from their flags to their scores."""

import math
from collections.abc import Callable, Sequence
from pathlib import Path

from siameseduo.errors import InputError
from siameseduo.names import class_name
from siameseduo.settings.model import ModelSettings
from siameseduo.tables import TableOptions
from siameseduo_replay.commands.flags import OutputFlags, StreamFlags
from siameseduo_replay.data.loader import Preparation, StreamLoader
from siameseduo_replay.data.stream import Stream
from siameseduo_replay.delay import Delay
from siameseduo_replay.offline import evaluate, learner_for
from siameseduo_replay.oracle import Oracle
from siameseduo_replay.output import check_writable, print_grid, print_json, progress_bar
from siameseduo_replay.results import (
    summary_json,
    summary_rows,
    warn_of_unscored,
    write_predictions,
)
from siameseduo_replay.trace import Summary, Trace


class StreamEvaluation:
    """DATA under the stream flags: what is sent, who answers, and how it is scored."""

    def __init__(
        self, name: str, flags: StreamFlags, table: TableOptions, output: OutputFlags
    ) -> None:
        check_writable(output.predictions, Path(name), flags.starters)
        check_writable(output.report, Path(name), flags.starters, output.predictions)
        if flags.starters and flags.starters_per_class is not None:
            raise InputError("give --starters or --starters-per-class, not both")
        if math.isnan(flags.label_noise):
            raise InputError("--label-noise must be from 0 to 1")
        self._flags, self._output, self._delay = flags, output, Delay.parse(flags.label_delay)
        preparation = Preparation(
            starters=flags.starters,
            starters_per_class=flags.starters_per_class,
            shuffle=flags.shuffle,
            scale=flags.scale,
            drift_at=tuple(flags.drift_at or ()),
            data_dir=flags.data_dir,
            table=table,
        )
        self.data = StreamLoader(name, preparation)

    def prepare(self, settings: ModelSettings, seed: int) -> tuple[Stream, Oracle]:
        if settings.baseline:
            raise InputError("a model with baselines learns from a history: give --ranges")
        stream, flags = self.data.stream(seed, settings.method, settings), self._flags
        if (flags.report_at or 0) > len(stream):
            raise InputError(f"--report-at is past the last reading, {len(stream)}")
        self._normal(stream)  # a mistake shows before the run, not after it
        return stream, Oracle(stream, self._delay, flags.label_noise, seed)

    def preparer(self, settings: ModelSettings) -> Callable[[str | None], tuple[Stream, Oracle]]:
        """For a replay, whose method is the workers'. Only a change of scaling prepares anew."""
        ready = {self.data.scales(settings.method): self.prepare(settings, settings.seed)}

        def prepare(method: str | None) -> tuple[Stream, Oracle]:
            theirs = settings.model_copy(update={"method": method or settings.method})
            if (scales := self.data.scales(theirs.method)) not in ready:
                ready[scales] = self.prepare(theirs, settings.seed)
            return ready[scales]

        return prepare

    def summary(self, trace: Trace) -> Summary:
        return trace.summary(self._flags.report_at, self._normal(trace.stream))

    def run(self, chosen: ModelSettings, repeats: int) -> list[Trace]:
        """Offline, once for each seed."""
        settings, traces = self.data.settings(chosen), []
        with progress_bar() as bar:
            task = bar.add_task(settings.method, status="")
            for seed in range(settings.seed, settings.seed + repeats):
                stream, oracle = self.prepare(settings, seed)
                bar.update(task, total=repeats * len(stream))
                learner = learner_for(settings, seed)
                traces.append(evaluate(stream, learner, oracle, lambda n: bar.advance(task, n)))
        return traces

    def publish(self, traces: Sequence[Trace], first_seed: int, subject: str) -> None:
        output, report_at = self._output, self._flags.report_at
        warn_of_unscored(traces[0])
        summaries = list(map(self.summary, traces))
        if output.predictions:
            write_predictions(output.predictions, traces, first_seed)
        if output.report:
            from siameseduo_replay.reports.evaluation import write_evaluation

            write_evaluation(output.report, subject, first_seed, traces, summaries, report_at)
        if output.json:
            print_json(summary_json(summaries))
        else:
            heading = f"mean (deviation) of {len(summaries)}" if len(summaries) > 1 else ""
            print_grid(["", heading], summary_rows(summaries, report_at))

    def _normal(self, stream: Stream) -> list[str]:
        known = {name.casefold(): name for name in stream.classes}
        try:
            return [known[class_name(name).casefold()] for name in self._flags.normal or ()]
        except KeyError as error:
            classes = ", ".join(stream.classes[:20]) or "none"
            raise InputError(f"--normal {error} is no class of {stream.name}: {classes}") from None
