"""Commands on a history that is judged by its events: from their flags to their scores."""

import logging
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Sequence
from functools import partial
from pathlib import Path

from siameseduo.errors import InputError
from siameseduo.kafka.cluster.clients import connect
from siameseduo.kafka.state.stored import stored_workers
from siameseduo.messages.outputs import Event
from siameseduo.names import class_name, matches
from siameseduo.settings.model import ModelSettings
from siameseduo.setup.history import History, read_history
from siameseduo.setup.work_orders import options_for_orders, read_orders
from siameseduo.tables import TableOptions
from siameseduo_replay.commands.flags import (
    IncidentFlags,
    JudgeFlags,
    OutputFlags,
    RangeFlags,
    StreamFlags,
)
from siameseduo_replay.datasets.fleet import generate_fleet
from siameseduo_replay.datasets.incidents import Trial, read_trial
from siameseduo_replay.datasets.stream import Stream
from siameseduo_replay.judge.events import APART, Rules, alarms_in, judge_trial
from siameseduo_replay.judge.predictions import Summary, Trace
from siameseduo_replay.player.client import ModelClient
from siameseduo_replay.player.local import LocalModel, learner_for
from siameseduo_replay.player.people import Delay, Oracle, Planner, Reviewer
from siameseduo_replay.player.playing import Person, PlayedModel, play
from siameseduo_replay.player.remote import RemoteModel
from siameseduo_replay.reports.scores import TITLES, measure_text, summary_json, write_predictions
from siameseduo_replay.reports.terminal import check_writable, print_grid, print_json, progress_bar

log = logging.getLogger(__name__)

_HELD_OUT = "held_out_"
_SHOWN_IF_ANY = ("warned", "reviews_given", *(f"{type}_per_source_month" for type in APART))


class HistoryEvaluation(ABC):
    """Plays a trial, here or through workers, and publishes how its events were judged."""

    shown: Sequence[str]  # the measures in its table
    held_out: Collection[str] = ()

    def __init__(
        self, data: str, trial: Trial, settings: ModelSettings, rules: Rules, output: OutputFlags
    ) -> None:
        self.settings, self._trial, self._rules, self._output = settings, trial, rules, output
        self._stream = Stream.of_history(Path(data).name, trial.history)

    @abstractmethod
    def _people(self, seed: int) -> list[Person]:
        """Those who teach the model in one run."""

    def _scores(self, trace: Trace, sources: Collection[str] | None) -> Summary:
        return judge_trial(self._trial, alarms_in(trace.events), self._rules, sources)[1]

    def run(self, repeats: int) -> list[Trace]:
        """Offline, once for each seed."""
        settings = self.settings
        return [
            self._play(LocalModel(self._stream, learner_for(settings, seed)), seed)
            for seed in range(settings.seed, settings.seed + repeats)
        ]

    def replay(
        self,
        client: ModelClient,
        rate: float | None,
        on_event: Callable[[Event], None] = lambda event: None,
    ) -> Trace:
        with client:
            client.open()
            workers = stored_workers(connect(client.settings), client.settings)
            detects = (worker.settings_for(client.model).detect is not False for worker in workers)
            if self.settings.detect and not all(detects):
                raise InputError(
                    f"a worker does not detect for model {client.model!r}: give it --detect"
                )
            model = RemoteModel(
                client, self._stream, self.settings, rate, is_history=True, on_event=on_event
            )
            trace = self._play(model, self.settings.seed)
        if not trace.events:
            log.warning("no event came: the workers' own settings decide which are raised")
        return trace

    def summary(self, trace: Trace) -> Summary:
        held_out = self._scores(trace, self.held_out) if self.held_out else {}
        return (
            self._scores(trace, None)
            | {_HELD_OUT + name: value for name, value in held_out.items()}
            | {"ranges_given": trace.ranges_given, "reviews_given": trace.reviews_given}
            | trace.summary()
        )

    def publish(self, traces: Sequence[Trace], subject: str) -> None:
        output, summaries = self._output, list(map(self.summary, traces))
        groups = {"all sources": ""} | ({"held out": _HELD_OUT} if self.held_out else {})
        header = ["", *groups]
        rows = [
            [TITLES[name], *(measure_text(summaries, group + name) for group in groups.values())]
            for name in (*self.shown, *_SHOWN_IF_ANY, "readings", "seconds")
            if name not in _SHOWN_IF_ANY or any(summary[name] for summary in summaries)
        ]
        if output.predictions:
            write_predictions(output.predictions, traces, self.settings.seed)
        if output.report:
            from siameseduo_replay.reports.incidents import write_trial

            title = f"{subject} on {self._stream.name}"
            write_trial(output.report, title, (header, rows), self._trial, self._rules, traces)
        if output.json:
            print_json(summary_json(summaries))
        else:
            print_grid(header, rows)

    def _play(self, model: PlayedModel, seed: int) -> Trace:
        with progress_bar() as bar:
            task = bar.add_task(self._stream.name, total=len(self._stream), status="")
            return play(model, self._people(seed), partial(bar.advance, task))


class IncidentEvaluation(HistoryEvaluation):
    """With `--incidents`, or on the generated fleet. The model is told nothing but any reviews."""

    shown = (
        *("sources", "events", "incidents", "caught", "repeated_events", "false_alarms", "f1"),
        *("detection_seconds", "blamed_share"),
    )

    def __init__(
        self,
        data: str,
        settings: ModelSettings,
        flags: IncidentFlags,
        judging: JudgeFlags,
        stream: StreamFlags,
        table: TableOptions,
        output: OutputFlags,
    ) -> None:
        of_reviews = ["label_delay", "label_noise"] if flags.reviews else []
        stream.refuse_beside("incidents", allowed=["data_dir", *of_reviews])
        if output.predictions:
            raise InputError("--predictions does not go with incidents: no class is taught")
        check_writable(output.report, Path(data), flags.incidents)
        self._reviews, self._noise = flags.reviews, stream.label_noise
        self._delay, rules = Delay.parse(stream.label_delay or "1h"), judging.rules()
        if flags.incidents:
            trial = read_trial(Path(data), flags.incidents, table, flags.incidents_time_format)
        else:
            trial = generate_fleet(settings.seed)
        super().__init__(data, trial, settings.model_copy(update={"detect": True}), rules, output)

    def run(self, repeats: int) -> list[Trace]:
        if repeats > 1 and not self._noise:
            raise InputError("--repeats does not go with incidents: detection has no randomness")
        return super().run(repeats)

    def _people(self, seed: int) -> list[Person]:
        if not self._reviews:
            return []
        return [Reviewer(self._trial, self._reviews, self._delay, self._noise, seed, self._rules)]


class RangeEvaluation(HistoryEvaluation):
    """With `--ranges`. Work orders are the incidents, and teach the model once they have ended."""

    shown = (
        *("sources", "faults", "faults_caught", "faults_named", "false_alarms", "healthy_hours"),
        *("false_alarms_per_hour", "detection_seconds", "lead_seconds", "questions"),
        *("labels_used", "ranges_given", "balanced_accuracy"),
    )

    def __init__(
        self,
        data: str,
        settings: ModelSettings,
        flags: RangeFlags,
        judging: JudgeFlags,
        stream: StreamFlags,
        table: TableOptions,
        output: OutputFlags,
    ) -> None:
        stream.refuse_beside("--ranges", allowed=["label_delay", "normal", "data_dir"])
        check_writable(output.predictions, Path(data), flags.ranges)
        check_writable(output.report, Path(data), flags.ranges, output.predictions)
        self._delay, rules = Delay.parse(stream.label_delay or "0"), judging.rules()
        self._after = flags.ranges_after or "range"
        settings = settings.model_copy(update={"normal": stream.normal or settings.normal})
        if not settings.normal_classes:
            raise InputError("--ranges needs --normal, the class that is no fault")
        history = _history_with_orders(Path(data), flags, table, settings)
        self.held_out = _matching(list(history.rows), flags.hold_out or ())
        super().__init__(data, Trial.of_orders(history, settings.is_fault), settings, rules, output)

    def _people(self, seed: int) -> list[Person]:
        return [
            Planner(self._trial.history, self.settings, self._delay, self._after, self.held_out),
            Oracle(self._stream, self._delay, held_out=self.held_out, drops_withdrawn=True),
        ]

    def _scores(self, trace: Trace, sources: Collection[str] | None) -> Summary:
        """Work orders call their incidents faults."""
        renamed = {"incidents": "faults", "caught": "faults_caught", "named": "faults_named"}
        scores = {renamed.get(k, k): v for k, v in super()._scores(trace, sources).items()}
        asked = (self._trial.history.sources[row] for row in trace.queried)
        return scores | {"questions": sum(sources is None or each in sources for each in asked)}


def _history_with_orders(
    path: Path, flags: RangeFlags, table: TableOptions, settings: ModelSettings
) -> History:
    assert flags.ranges is not None
    layout = options_for_orders(table, flags.ranges_time_format, beside_history=True)
    history = read_history(path, table, read_orders(flags.ranges, layout), settings)
    orders = list(history.orders)
    if flags.otherwise:
        history.fill(class_name(flags.otherwise))
    if all(settings.is_fault(order.label) for order in history.orders):
        raise InputError(
            f"no range has the --normal class {settings.normal_classes[0]!r}: if the time between"
            " them is normal, say so with --otherwise"
        )
    empty = [order for order in orders if not len(history.within(order))]
    if len(empty) == len(orders):
        raise InputError(f"no range has readings in {path}: check the sources and --timezone")
    for order in empty:
        log.warning("%s: %s is left out: %s has no readings in it", flags.ranges, order.place, path)
    return history


def _matching(sources: Sequence[str], patterns: Sequence[str]) -> set[str]:
    found: set[str] = set()
    for pattern in patterns:
        if not (own := {s for s in sources if matches(s, pattern)}):
            raise InputError(f"--hold-out {pattern!r} is no source, such as {sources[0]!r}")
        found |= own
    return found
