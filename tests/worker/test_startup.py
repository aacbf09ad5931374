import pytest

from siameseduo.settings import load_settings
from siameseduo.worker.startup import compile_checks


@pytest.mark.parametrize(
    "given",
    [{}, {"normal": ["cold"]}, {"silent_after": 5}, {"baseline": 5}, {"frozen_after": 5}],
    ids=str,
)
@pytest.mark.parametrize("detect", [None, True, False])
def test_a_worker_gets_past_its_warm_up_whichever_events_are_on(detect, given):
    assert compile_checks(load_settings(detect=detect, **given)) is None
