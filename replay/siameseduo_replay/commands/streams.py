"""Commands on a stream with true classes: from their flags to their scores."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from siameseduo.errors import InputError
from siameseduo.extras import require
from siameseduo.names import class_name
from siameseduo.settings.model import ModelSettings
from siameseduo.tables import TableOptions
from siameseduo_replay.commands.flags import OutputFlags, StreamFlags
from siameseduo_replay.datasets.loader import Preparation, StreamLoader
from siameseduo_replay.datasets.stream import Stream
from siameseduo_replay.judge.predictions import Summary, Trace
from siameseduo_replay.player.client import ModelClient
from siameseduo_replay.player.local import evaluate, learner_for
from siameseduo_replay.player.people import Delay, Oracle
from siameseduo_replay.player.playing import play
from siameseduo_replay.player.remote import RemoteModel
from siameseduo_replay.reports.progress import ProgressChart
from siameseduo_replay.reports.scores import (
    summary_json,
    summary_rows,
    warn_of_unscored,
    write_predictions,
)
from siameseduo_replay.reports.terminal import check_writable, print_grid, print_json, progress_bar


class StreamEvaluation:
    """DATA under the stream flags: what is sent, who answers, and how it is scored."""

    def __init__(
        self,
        name: str,
        settings: ModelSettings,
        flags: StreamFlags,
        table: TableOptions,
        output: OutputFlags,
    ) -> None:
        check_writable(output.predictions, Path(name), flags.starters)
        check_writable(output.report, Path(name), flags.starters, output.predictions)
        if output.report:
            require("plots")
        if flags.starters and flags.starters_per_class is not None:
            raise InputError("give --starters or --starters-per-class, not both")
        self._flags, self._output, self._delay = (
            flags,
            output,
            Delay.parse(flags.label_delay or "0"),
        )
        preparation = Preparation(
            starters=flags.starters,
            starters_per_class=flags.starters_per_class,
            shuffle=flags.shuffle,
            scale=flags.scale,
            drift_at=tuple(flags.drift_at or ()),
            data_dir=flags.data_dir,
            table=table,
        )
        self._data = StreamLoader(name, preparation)
        self.settings = self._data.settings(settings)

    def prepare(self, settings: ModelSettings, seed: int) -> tuple[Stream, Oracle]:
        if settings.baseline:
            raise InputError("a model with baselines learns from a history: give --ranges")
        stream, flags = self._data.stream(seed, settings.method, settings), self._flags
        if (flags.report_at or 0) > len(stream):
            raise InputError(f"--report-at is past the last reading, {len(stream)}")
        self._normal(stream)  # a mistake shows before the run, not after it
        return stream, Oracle(stream, self._delay, flags.label_noise, seed)

    def replay(
        self,
        client: ModelClient,
        rate: float | None,
        takeover: Callable[[], float | None] = lambda: None,
    ) -> Trace:
        """Through workers. Their method decides the scaling, and is known once the model exists."""
        settings = self.settings
        scaled, prepared = self._data.scales(settings.method), self.prepare(settings, settings.seed)
        with client, progress_bar() as bar:
            client.open()
            chart, model = ProgressChart(bar), None
            for _ in range(2):  # the first starters may be what makes the model
                theirs = settings.model_copy(update={"method": client.method() or settings.method})
                if self._data.scales(theirs.method) != scaled:
                    scaled, prepared, model = not scaled, self.prepare(theirs, settings.seed), None
                if model is None:
                    stream = prepared[0]
                    model = RemoteModel(
                        client, stream, settings, rate, takeover=takeover, on_poll=chart
                    )
                    model.teach_starters()  # under the same ids, so they replace any before them
            assert model is not None
            trace = play(model, [prepared[1]])
            chart.show(trace, finished=True)
        return trace

    def summary(self, trace: Trace) -> Summary:
        return trace.summary(self._flags.report_at, self._normal(trace.stream))

    def run(self, repeats: int, other: ModelSettings | None = None) -> list[Trace]:
        """Offline, once for each seed, with its own settings or with others."""
        settings, traces = self._data.settings(other) if other else self.settings, []
        with progress_bar() as bar:
            task = bar.add_task(settings.method, status="")
            for seed in range(settings.seed, settings.seed + repeats):
                stream, oracle = self.prepare(settings, seed)
                bar.update(task, total=repeats * len(stream))
                learner = learner_for(settings, seed)
                traces.append(evaluate(stream, learner, [oracle], partial(bar.advance, task)))
        return traces

    def publish(self, traces: Sequence[Trace], subject: str) -> None:
        output, report_at, first_seed = self._output, self._flags.report_at, self.settings.seed
        warn_of_unscored(traces[0])
        summaries = list(map(self.summary, traces))
        if output.predictions:
            write_predictions(output.predictions, traces, first_seed)
        if output.report:
            from siameseduo_replay.reports.predictions import write_evaluation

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
