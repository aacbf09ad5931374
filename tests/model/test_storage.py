import numpy as np
import pytest

from siameseduo.errors import InputError
from siameseduo.model.files import read_model
from siameseduo.model.offsets import AppliedOffsets
from siameseduo.storage.packing import pack, unpack, write_file

STATE = {
    "name": "é",
    "missing": float("inf"),
    "nested": [{"array": np.arange(6.0).reshape(2, 3).T}],
}


def test_state_comes_back_as_it_was():
    np.testing.assert_equal(unpack(pack(STATE)), STATE)


def test_no_damage_to_any_byte_goes_unnoticed():
    data = pack(STATE)
    for place in range(len(data)):
        for damaged in (data[:place], data[:place] + bytes([data[place] ^ 1]) + data[place + 1 :]):
            with pytest.raises(InputError, match=r"damaged|later version"):
                unpack(damaged)


def test_other_state_is_not_taken_for_a_model(tmp_path):
    write_file(tmp_path / "file", STATE)
    with pytest.raises(InputError, match="not a model file"):
        read_model(tmp_path / "file")


def test_a_mark_passes_what_comes_again_but_not_a_topic_made_anew():
    marks = AppliedOffsets()
    assert [marks.advance("labels:0", offset, 1000) for offset in (7, 3, 8)] == [-1, 7, 7]
    assert AppliedOffsets(marks).advance("labels:0", 0, timestamp=2000) == -1
