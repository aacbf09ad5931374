"""`evaluate`, `replay` and `demo` with incidents: from their flags to a trial and its scores."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from siameseduo.errors import InputError
from siameseduo.kafka.cluster.clients import connect
from siameseduo.kafka.state.stored import stored_workers
from siameseduo.messages.outputs import Event
from siameseduo.settings import Settings
from siameseduo.settings.model import ModelSettings
from siameseduo.tables import TableOptions
from siameseduo_replay.commands.flags import IncidentFlags, OutputFlags, StreamFlags
from siameseduo_replay.incidents import TITLES, Alarm, read_trial
from siameseduo_replay.incidents.fleet import generate_fleet
from siameseduo_replay.live.client import ModelClient
from siameseduo_replay.offline import learner_for
from siameseduo_replay.output import check_writable, print_grid, print_json, progress_bar
from siameseduo_replay.plant.live import LivePlant
from siameseduo_replay.plant.offline import OfflinePlant
from siameseduo_replay.plant.trial import Plant, Run, Trial, play
from siameseduo_replay.reports.page import HtmlTable
from siameseduo_replay.results import measure_text, summary_json

_TITLES = TITLES | {"sources": "sources", "readings": "readings", "seconds": "seconds"}


class IncidentEvaluation:
    def __init__(
        self,
        data: str,
        settings: ModelSettings,
        flags: IncidentFlags,
        stream: StreamFlags,
        table: TableOptions,
        output: OutputFlags,
    ) -> None:
        """With no list of incidents, `data` is the generated fleet."""
        stream.refuse_beside("incidents", allowed=["data_dir"])
        if output.predictions:
            raise InputError("--predictions does not go with incidents: no class is taught")
        check_writable(output.report, Path(data), flags.incidents)
        self.settings = settings.model_copy(update={"detect": True})
        self._name, self._output = Path(data).name, output
        if flags.incidents:
            self._trial = read_trial(
                Path(data), flags.incidents, table, flags.incidents_time_format
            )
        else:
            self._trial = generate_fleet(settings.seed)

    def evaluate(self) -> None:
        learner = learner_for(self.settings, self.settings.seed)
        self._publish(self._play(OfflinePlant(self._trial.history, learner)), "Anomalies")

    def replay(
        self,
        settings: Settings,
        model: str,
        rate: float | None,
        timeout: float,
        heard: Callable[[Event], None] | None = None,
        check: Callable[[], None] = lambda: None,
    ) -> None:
        with ModelClient(settings, model, timeout, heard, check) as client:
            client.open()
            workers = stored_workers(connect(settings), settings)
            if not all(worker.settings_for(model).detect for worker in workers):
                raise InputError(f"a worker does not detect for model {model!r}: give it --detect")
            run = self._play(LivePlant(client, self._trial.history, self.settings, rate))
        self._publish(run, f"Model {model}")

    def _play(self, plant: Plant) -> Run:
        history = self._trial.history
        with progress_bar() as bar:
            task = bar.add_task(self._name, total=len(history), status="")
            unanswered = Trial(self._name, history, held_out=history.rows)
            return play(unanswered, plant, self.settings, partial(bar.advance, task))

    def _publish(self, run: Run, subject: str) -> None:
        trial, output = self._trial, self._output
        found = trial.judge(_alarms(run.events))
        sizes = {"sources": len(trial.history.rows), "readings": len(trial.history)}
        summary = found.summary() | sizes | {"seconds": round(run.trace.seconds, 3)}
        rows = [[title, measure_text([summary], name)] for name, title in _TITLES.items()]
        if output.report:
            from siameseduo_replay.incidents.report import write_report

            title, scores = f"{subject} on {self._name}", HtmlTable(["", "all sources"], rows)
            write_report(output.report, title, scores, trial, self.settings, run.events, found)
        if output.json:
            print_json(summary_json([summary]))
        else:
            print_grid(["", ""], rows)


def _alarms(events: Sequence[Event]) -> list[Alarm]:
    return [
        Alarm(event.source, event.timestamp, tuple(s.name for s in event.signals), event.type)
        for event in events
        if event.kind == "opened"
    ]
