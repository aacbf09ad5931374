import numpy as np
import pytest

from siameseduo import ActiveLearner
from siameseduo.messages.labels import Claim
from siameseduo.model.entries.labels import Labels
from siameseduo.model.model import Model
from siameseduo.model.queries.log import LoggedReading
from siameseduo.settings.model import ModelSettings
from siameseduo.signals.trends import POINTS, Trend
from siameseduo.times import DAY
from tests.benchmarks import fleet


class Desk:
    def __init__(self, **settings):
        self.model = Model("m", ModelSettings(**settings))

    def ask(self, id, value, episode=None, now=0):
        """The id's first letter is its source. Gives the ids that are then open."""
        log, rank = self.model.log, {"value": value, "episode": episode or id}
        placed, displaced = self.model.daily.place(id[0], rank, log.open.values(), now)
        if displaced:
            log.expire(displaced)
        if placed:
            log.add(LoggedReading(id, id[0], now, 0, np.zeros(1), "open", rank=rank))
        return sorted(log.open)

    def claim(self, id, by="day shift", held=True, now=0):
        self.model.apply([Labels([Claim(id, "m", by, held)])], now)
        return self.model.log.open[id].rank


def test_a_better_question_displaces_the_weakest_that_nobody_has_opened():
    desk = Desk(questions_per_day=2)
    desk.ask("a1", 0.1)
    desk.ask("b1", 0.2)
    assert desk.ask("c1", 0.1) == ["a1", "b1"]
    desk.claim("a1")
    assert desk.ask("c2", 0.9) == ["a1", "c2"]
    desk.claim("c2")
    assert desk.ask("d1", 9, now=DAY - 1) == ["a1", "c2"]
    assert "d2" in desk.ask("d2", 0.1, now=DAY)


def test_an_episode_has_one_question_and_a_source_has_a_cap():
    desk = Desk(questions_per_day=9, questions_per_source=2)
    desk.ask("a1", 0.1, "first")
    assert desk.ask("a2", 0.5, "first") == ["a2"]
    desk.claim("a2")
    assert desk.ask("a3", 0.9, "first") == ["a2"]
    desk.ask("a4", 0.3)
    assert desk.ask("a5", 0.2) == ["a2", "a4"]


def test_the_first_claim_holds_until_it_is_released_or_lapses():
    desk = Desk()
    desk.ask("a1", 1)
    desk.claim("a1")
    assert desk.claim("a1", "night shift", now=60)["opened_by"] == "day shift"
    assert desk.claim("a1", "night shift", now=121)["opened_by"] == "night shift"
    assert desk.claim("a1", "night shift", held=False, now=122)["held_until"] == 0


@pytest.mark.parametrize("sources", [1, 1400])
def test_every_query_has_its_sources_trend_after_a_restart(sources, tmp_path):
    def observe(seconds):
        times = np.repeat(seconds, sources)
        names = [f"s{number}" for number in range(sources)] * len(seconds)
        return learner.observe_many([{"x": t + 0.1, "y": None} for t in times], None, names, times)

    learner = ActiveLearner("actiq", budget=0, strategy="supervised", max_open_queries=0)
    learner.teach([({"x": 0, "y": 0}, "low"), ({"x": 900, "y": 0}, "high")])
    observe(range(0, 400, 5) if sources == 1 else range(385, 400, 5))
    learner.save(tmp_path / "model")
    learner = ActiveLearner.load(tmp_path / "model", max_open_queries=5000)
    trends = [query.trend for outcome in observe([400]) for query in outcome.queries]
    shown = [second + 0.1 for second in range(0, 405, 5)][-POINTS if sources == 1 else -4 :]
    assert [trend["signals"] for trend in trends] == [
        {"x": shown, "y": [None] * len(shown)}
    ] * sources


def test_a_trend_shows_the_signals_that_changed_most():
    rows = np.random.default_rng(0).normal(size=(POINTS, 30))
    rows[30:, 17] += 50
    trend = Trend.of([f"x{column}" for column in range(30)], range(POINTS), rows)
    signals = trend.message()["signals"]
    assert len(signals) == 8
    assert signals["x17"] == pytest.approx(rows[:, 17], rel=1e-6)


def test_someone_who_answers_at_once_gets_the_days_number_of_questions():
    learner, times = ActiveLearner(budget=0.2, questions_per_day=3, detect=False), []
    for number, row in enumerate(np.random.default_rng(0).random((288, 2)).tolist()):
        for query in learner.observe(row, None, f"s{number % 8}", number * 900).queries:
            if not query.withdrawn:
                learner.answer(query.id, query.features[0] > 0.5)
                times.append(number * 900)
    assert len(times) == learner._model.totals.queries >= 7
    assert min(later - first for first, later in zip(times, times[3:], strict=False)) >= DAY


def test_a_fleet_learns_a_fault_from_one_pump_and_still_sees_slow_wear():
    found = fleet.measure(seed=0, days=5)
    assert found["others caught"] == 10
    assert found["as cavitation"] >= 8
    assert found["open at the end"] == 3
    assert found["false alarms"] <= 3
    assert found["most in a day"] <= 10
