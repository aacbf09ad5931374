from random import Random

import pytest

from siameseduo.kafka.cluster.dead_letters import PREFIX, dead_letter, open_letter
from siameseduo.messages.records import Record


def test_it_keeps_the_message_and_only_its_latest_cause():
    headers = [("own", b"1"), (PREFIX + "stage", b"earlier")]
    letter = dead_letter(Record("readings", 2, 7, 1000, b"k", b"\xff", headers), "why", "score")
    assert (letter.key, letter.value, letter.headers[0]) == (b"k", b"\xff", ("own", b"1"))
    assert [(name.removeprefix(PREFIX), value) for name, value in letter.headers[1:]] == [
        ("topic", b"readings"),
        ("partition", b"2"),
        ("offset", b"7"),
        ("timestamp", b"1000"),
        ("stage", b"score"),
        ("exception.message", b"why"),
    ]


def test_one_too_large_to_send_is_cut_and_says_so():
    record = Record(
        "readings", 0, 0, 0, b"k" * 500_000, Random(0).randbytes(500_000), [("h", b"x" * 40_000)]
    )
    letter = dead_letter(record, "\ud800" * 100_000, "score")
    assert len(letter.key + letter.value) + sum(len(v) for _, v in letter.headers) < 30_000
    assert (PREFIX + "truncated", b"true") in letter.headers


@pytest.mark.parametrize("size", [1, 1_000_000])
def test_it_opens_to_the_original_and_other_records_do_not(size):
    original = Record("readings", 2, 7, 1000, b"k", b"\xff" * size, [("own", b"1")])
    letter = open_letter(Record("dead", 0, 0, 5, **vars(dead_letter(original, "why", "score"))))
    assert (letter.original, letter.cause, letter.is_cut) == (original, "why", False)
    assert open_letter(original) is None
