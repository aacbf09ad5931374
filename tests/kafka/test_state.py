import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from siameseduo.kafka.state import chunks as state
from siameseduo.kafka.state.chunks import Assembler, chunks
from siameseduo.messages.records import Record


@pytest.fixture(autouse=True, scope="module")
def small_chunks():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(state, "CHUNK_BYTES", 3)
        yield


def log_of(snapshots):
    log, earlier = [], 0
    for data in snapshots:
        for chunk in chunks("model", "part", data, earlier):
            headers = [(name, value.encode()) for name, value in chunk.headers]
            log.append(Record("state", 0, len(log), 0, chunk.key, chunk.value, headers))
        earlier = len(data or b"")
    return log


@settings(derandomize=True, deadline=None)
@given(
    st.lists(st.none() | st.binary(min_size=1, max_size=12), min_size=1, max_size=6), st.randoms()
)
def test_whatever_compaction_has_removed_only_whole_snapshots_are_seen(snapshots, random):
    log = log_of(snapshots)
    newest = {record.key: record.offset for record in log}
    assembler, seen = Assembler(), [None]
    for record in log:
        if record.offset == newest[record.key] or random.random() < 0.5:
            assembler.add(record)
            seen.append(assembler.models.get("model", {}).get("part"))
    assert set(seen) <= {None, *snapshots}
    assert seen[-1] == snapshots[-1]


def test_a_part_that_shrinks_leaves_no_chunks_behind():
    left = {record.key: record.value for record in log_of([b"123456789", b"ab"])}
    assert list(left.values()) == [b"ab", None, None]


@pytest.mark.parametrize("key", [None, b"\xff", b"[1]", b"7", b"[[], [], 0]", b'["m", "p", "0"]'])
def test_records_that_are_not_ours_are_passed_over(key):
    assembler = Assembler()
    assert assembler.add(Record("state", 0, 0, 0, key, b"value")) is None
    assert (assembler.models, assembler.own) == ({}, {})
