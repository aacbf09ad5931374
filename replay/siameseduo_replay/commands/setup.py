"""From a command's flags to what it runs."""

import math
import tomllib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from siameseduo.errors import InputError
from siameseduo.messages.names import DEFAULT_MODEL
from siameseduo.messages.tables import TableOptions
from siameseduo.model.settings import ModelSettings
from siameseduo.settings import Settings, load_settings
from siameseduo_replay.commands.flags import ModelFlags, OutputFlags, StreamFlags
from siameseduo_replay.data.source import Data, Preparation
from siameseduo_replay.data.stream import Stream
from siameseduo_replay.delay import Delay
from siameseduo_replay.offline import evaluate, learner_for
from siameseduo_replay.oracle import Oracle
from siameseduo_replay.output import check_writable, progress_bar
from siameseduo_replay.results import show_summaries, warn_of_unscored, write_predictions
from siameseduo_replay.trace import Summary, Trace


def settings_from(
    flags: ModelFlags, model: str = DEFAULT_MODEL, **more: Any
) -> tuple[Settings, ModelSettings]:
    """The deployment's and the model's. A flag outranks the file's table for that model too."""
    given = {key: value for key, value in (vars(flags) | more).items() if value is not None}
    settings = load_settings(**given)
    own = {key: getattr(settings, key) for key in given if key in ModelSettings.model_fields}
    chosen = settings.for_model(model)
    if "options" in own:
        own["options"] = chosen.options | given["options"]
    return settings, chosen.model_copy(update=own)


def parse_options(pairs: Sequence[str] | None) -> dict[str, Any] | None:
    """Values are read as TOML; a bare word is text."""
    options: dict[str, Any] = {}
    for pair in pairs or ():
        key, equals, text = pair.partition("=")
        if not equals:
            raise InputError(f"--option takes KEY=VALUE, not {pair!r}")
        try:
            options[key.strip()] = tomllib.loads(f"value = {text}")["value"]
        except tomllib.TOMLDecodeError:
            options[key.strip()] = {"True": True, "False": False, "None": None}.get(text, text)
    return options or None


class Bench:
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
        how = flags.starters, flags.starters_per_class, flags.shuffle, flags.scale
        self.data = Data(
            name, Preparation(*how, tuple(flags.drift_at or ()), flags.data_dir, table)
        )

    def prepare(self, settings: ModelSettings, seed: int) -> tuple[Stream, Oracle]:
        if settings.baseline:
            raise InputError("a model with baselines learns from a history: give --ranges")
        stream, flags = self.data.stream(seed, settings.method, settings), self._flags
        if (flags.report_at or 0) > len(stream):
            raise InputError(f"--report-at is past the last reading, {len(stream)}")
        self._normal(stream)
        return stream, self._delay.oracle(stream, flags.label_noise, seed)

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
        show_summaries(summaries, output.json, report_at)

    def _normal(self, stream: Stream) -> list[str]:
        known = {name.casefold(): name for name in stream.classes}
        try:
            return [known[name.strip().casefold()] for name in self._flags.normal or ()]
        except KeyError as error:
            classes = ", ".join(stream.classes[:20]) or "none"
            raise InputError(f"--normal {error} is no class of {stream.name}: {classes}") from None
