import pytest

from siameseduo.messages.records import Record, by_cause

RECORD = Record("readings", 0, 0, 0, None, b"")


@pytest.mark.parametrize(
    ("causes", "counts"),
    [
        (["feature 'flow' is not a number: 'x'", "feature 'flow' is not a number: [1]"], [2]),
        (
            ["feature 'flow' is not a number: 'x'", "feature 'pressure' is not a number: 'x'"],
            [1, 1],
        ),
        (["feature 'x1' is not a number: 'x'", "feature 'x2' is not a number: 'x'"], [1, 1]),
        (['feature "it\'s" is not a number: 1', 'feature "Al\'s" is not a number: 1'], [1, 1]),
        (["class 'a' is not declared", "class 'b' is not declared"], [1, 1]),
        (["the message has no 'id'", "the message has no 'source'"], [1, 1]),
        ([f"no query has id {id!r}, and the label has none" for id in ("a", "b'", "c\\")], [3]),
        (["model 'm' keeps no event 'a'", "model 'm' keeps no event 'b'"], [2]),
        (["3 features, but the model has 2", "4 features, but the model has 2"], [2]),
    ],
)
def test_causes_count_as_one_if_the_same_thing_has_to_be_mended(causes, counts):
    groups = by_cause((RECORD, cause) for cause in causes)
    assert [group["count"] for group in groups] == counts
    assert [group.get("varies", False) for group in groups] == [count > 1 for count in counts]
