import numpy as np
import pytest

from siameseduo.errors import InputError
from siameseduo.messages.outputs import Event
from siameseduo.settings.model import ModelSettings
from siameseduo.setup.history import History
from siameseduo.tables import Table
from siameseduo.times import DAY
from siameseduo_replay.datasets.incidents import Incident, Trial
from siameseduo_replay.datasets.stream import Stream
from siameseduo_replay.judge.predictions import Trace
from siameseduo_replay.player.people import Delay, Oracle, Planner, Reviewer
from siameseduo_replay.player.playing import Question, Step, play
from tests.replay.judge.test_events import history

SETTINGS = ModelSettings(normal=["ok"])


class Scripted:
    """A model that says what it is told to at certain rows, and records what people tell it."""

    def __init__(self, stream, questions=None, events=()):
        self.trace, self.told, self.position = Trace(stream), [], 0
        self.questions, self.events = questions or {}, events

    def play(self, start, end):
        """As a real one, it goes as far as it may, and stops only for a question."""
        stream = self.trace.stream
        self.position = min([end, *(row + 1 for row in self.questions if row >= start)])
        events = [
            Event(str(row), "m", "a", "opened", "anomaly", None, 0, stream.times[row], [])
            for row in self.events
            if start <= row < self.position
        ]
        return Step(self.position, self.questions.get(self.position - 1, []), events)

    def tell(self, *what):
        self.told.append((self.position, *what))
        return True

    def answer(self, question, label):
        return self.tell(question.row, label)

    def review(self, event, verdict):
        return self.tell(int(event), verdict)

    def teach_range(self, order, rows):
        return self.tell((rows[0], rows[-1]), order.label)


def asking(*rows):
    return {row: [Question(str(row), row)] for row in rows}


def test_nothing_is_given_early_and_nothing_of_a_source_held_out():
    stream, delay = Stream.of_history("", history()), Delay(seconds=300)
    model = Scripted(stream, asking(24, 30, 84) | {32: [Question("30", 30, withdrawn=True)]})
    planner = Planner(history(), SETTINGS, delay, held_out={"b"})
    trace = play(model, [planner, Oracle(stream, delay, held_out={"b"}, drops_withdrawn=True)])
    assert model.told == [
        (24, (0, 19), "ok"),
        (29, 24, "leak"),
        (34, (20, 29), "leak"),
        (64, (30, 59), "ok"),
    ]
    assert (trace.queried, trace.ranges_given) == ([24, 84], 3)


@pytest.mark.parametrize(("after", "positions"), [("source", [60] * 3), ("never", [])])
def test_ranges_can_wait_for_their_source_to_end(after, positions):
    model = Scripted(Stream.of_history("", history()))
    play(model, [Planner(history(), SETTINGS, after=after)])
    assert [position for position, _, _ in model.told] == positions


def test_a_duration_delays_answers_by_the_streams_own_clock():
    stream = Stream("", ["x"], np.ones((5, 1)), ["a"] * 5, times=np.array([0, 1, 2, 4000, 4001.0]))
    play(model := Scripted(stream, asking(0)), [Oracle(stream, Delay.parse("1h"))])
    assert model.told == [(3, 0, "a")]
    with pytest.raises(InputError, match="--time-column"):
        Oracle(Stream("", ["x"], np.ones((1, 1)), ["a"]), Delay.parse("1h"))


def reviewed(days, events, questions=None, **how):
    """A reading every ten minutes. The first day is not scored, and the second has an incident."""
    times = 600.0 * np.arange(144 * days)
    played = History(
        Table(["x"], np.ones((len(times), 1)), sources=["a"] * len(times), times=times), []
    )
    trial = Trial(played, [Incident("a", 600 * 160, 600 * 170)], scored=times >= DAY)
    play(
        model := Scripted(Stream.of_history("", played), questions, events),
        [Reviewer(trial, **how)],
    )
    return model.told


def test_reviews_are_true_an_hour_late_and_only_of_the_scored_time():
    assert reviewed(2, events=[10, 150, 165], questions=asking(20, 172, 200)) == [
        (156, 150, "false"),
        (171, 165, "real"),
        (178, 172, "incident"),
        (206, 200, "normal"),
    ]


def test_events_and_questions_share_ten_answers_a_day_first_come_first_served():
    told = reviewed(3, events=[*range(180, 196, 2), 300], questions=asking(*range(181, 197, 2)))
    assert [row for _, row, _ in told] == [*range(180, 190), 300]


def test_a_share_of_reviews_is_wrong_and_alike_for_a_seed():
    def verdicts(seed):
        told = reviewed(9, range(200, 1200), per_day=1000, noise=0.1, seed=seed)
        return [verdict == "real" for _, _, verdict in told]

    assert np.mean(verdicts(1)) == pytest.approx(0.1, abs=0.03)
    assert verdicts(1) == verdicts(1) != verdicts(2)
