import numpy as np
import pytest

from siameseduo import ActiveLearner
from siameseduo_replay.datasets.stream import Stream
from siameseduo_replay.datasets.synthetic import generate
from siameseduo_replay.judge.predictions import Trace
from siameseduo_replay.player.local import evaluate
from siameseduo_replay.player.people import Delay, Oracle


def one_by_one(stream, learner, delay):
    learner.teach((stream.as_features(point), label) for point, label in stream.starters)
    labels, due = [], {}
    for row, point in enumerate(stream.features):
        outcome = learner.observe(stream.as_features(point), id=str(row))
        labels.append(outcome.prediction.label)
        due[row + delay] = outcome.queries
        for query in due.pop(row, ()):
            learner.answer(query.id, stream.labels[int(query.id)])
    return labels


@pytest.mark.parametrize("delay", [0, 1, 37])
def test_it_is_the_plain_loop_of_predict_then_answer(delay):
    stream = generate("sea4-stationary").head(700)
    trace = evaluate(stream, ActiveLearner("actiq", 0.05), [Oracle(stream, Delay(delay))])
    expected = one_by_one(stream, ActiveLearner("actiq", 0.05), delay)
    assert [trace.classes[index] for index in trace.predicted] == expected
    assert trace.labelled_at == [row + 1 + delay for row in trace.queried if row + delay < 700]


def test_an_answer_that_comes_after_its_query_is_let_go_is_not_counted():
    labels = ["a", "b"] * 30
    stream = Stream("", ["x"], np.ones((60, 1)), labels, times=3600.0 * np.arange(60))
    learner = ActiveLearner("actiq", strategy="supervised", max_closed_queries=1)
    trace = evaluate(stream, learner, [Oracle(stream, Delay(48))])
    assert (len(trace.queried), trace.labelled_at) == (60, [])


def test_the_truth_reaches_the_learner_only_where_it_asked():
    stream = generate("sea4-stationary").head(600)
    first = evaluate(stream, ActiveLearner("actiq", 0.05))
    asked = set(first.queried)
    stream.labels[:] = [name if row in asked else "0" for row, name in enumerate(stream.labels)]
    assert (evaluate(stream, ActiveLearner("actiq", 0.05)).predicted == first.predicted).all()


def test_the_oracle_is_wrong_as_often_as_told_and_alike_for_a_seed():
    stream = generate("sea4-stationary")

    def answers(seed):
        return Oracle(stream, noise=0.2, seed=seed).labels

    assert np.mean(np.array(answers(1)) != stream.labels) == pytest.approx(0.2, abs=0.02)
    assert answers(1) == answers(1) != answers(2)


def test_a_summary_worked_out_on_paper():
    labels = ["ok", "ok", "leak", "leak", None, "leak"]
    trace = Trace(Stream("pump", ["x"], np.zeros((6, 1)), labels))
    for row, name in enumerate(["ok", "leak", "leak", "leak", "ok"]):  # the last gets none
        trace.record(row, name, {name: 1.0})
    summary, last = trace.summary(report_at=1, normal=["ok"]), (0.99 / 1.99) ** 0.5
    assert summary == pytest.approx(
        {"readings": 6, "predictions": 5, "features": 1, "classes": 2, "labels_used": 0}
        | {"gmean_final": last, "gmean_mean": (1 + 3 * last) / 4, "gmean_at": 1}
        | {"balanced_accuracy": 0.75, "pmauc": 0.75, "seconds": 0}
        | {"detection_rate": 1, "false_alarm_rate": 0.5}
    )
