"""How answers move the line between notice and warning."""

import pytest

from siameseduo.events.line import Answer, Line


def answers(source, score, is_real, count, weight=1.0):
    return [Answer(source, score, is_real, weight)] * count


def test_weak_anomalies_that_were_real_lower_it_for_the_model_and_most_for_their_source():
    line = Line(answers("a", 0.6, True, 5))
    assert line.of("a") < line.of("b") < 0.9


def test_strong_anomalies_that_were_false_raise_it_likewise():
    line = Line(answers("a", 2, False, 10))
    assert line.of("a") > line.of("b") > 1.1


def test_answers_that_were_to_be_expected_leave_it_where_it_is():
    line = Line(answers("a", 0.5, False, 3) + answers("a", 4, True, 3))
    assert line.of("a") == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize("score", [1.1, 3, 1000])
def test_one_wrong_dismissal_does_not_raise_it(score):
    assert Line(answers("a", score, False, 1)).of("a") == 1


def test_no_number_of_dismissals_takes_it_past_four():
    assert Line(answers("a", 50, False, 400)).of("a") == pytest.approx(4)


def test_one_answer_for_forty_events_moves_it_no_more_than_one_answer():
    at_once = [Answer(f"web-{number}", 2, False, 1 / 40) for number in range(40)]
    assert Line(at_once).of("db") == Line(answers("web-1", 2, False, 1)).of("db")


def test_a_notice_near_the_line_is_worth_more_than_one_far_under_it():
    line = Line([])
    assert line.worth_of_asking("a", 0.95) > 1.5 * line.worth_of_asking("a", 0.5)
