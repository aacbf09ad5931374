"""The agents, with stand-ins for Faust and the outbox."""

import asyncio
from unittest.mock import AsyncMock, MagicMock

import pytest

from siameseduo.errors import BrokerError
from siameseduo.messages.records import Record
from siameseduo.settings import load_settings
from siameseduo.worker.agents import Agents

READINGS = ("siameseduo.readings", 0)
FETCH = {READINGS: [Record(*READINGS, offset, 0, None, b'{"temp": 1}') for offset in range(9)]}


@pytest.fixture
def parts():
    parts = MagicMock()
    parts.shared.settings = load_settings()
    parts.shared.outbox.acknowledged = AsyncMock(return_value=True)
    parts.app.commit_offsets = AsyncMock(return_value=True)
    parts.agents = Agents(parts.app, parts.shared, parts.scorer, parts.labeller, homes=4)
    return parts


def test_offsets_are_committed_only_once_the_output_is_acknowledged(parts):
    asyncio.run(parts.agents._score(FETCH))
    parts.shared.outbox.acknowledged.return_value = False
    assert not asyncio.run(parts.agents.commit())
    parts.app.commit_offsets.assert_not_called()
    parts.shared.outbox.acknowledged.return_value = True
    assert asyncio.run(parts.agents.commit())
    parts.app.commit_offsets.assert_called_once_with({READINGS: 9})


def test_a_record_that_causes_an_unforeseen_error_is_the_only_dead_letter(parts):
    scored = []

    def score(readings):
        if 6 in (offsets := [reading.record.offset for reading in readings]):
            raise RecursionError
        scored.extend(offsets)

    parts.scorer.score = score
    asyncio.run(parts.agents._score(FETCH))
    assert scored == [0, 1, 2, 3, 4, 5, 7, 8]
    letter = FETCH[READINGS][6], "it caused RecursionError()", "score"
    parts.shared.outbox.dead_letter.assert_called_once_with(*letter)


def test_labels_count_as_handled_one_by_one_until_a_rebalance(parts):
    labels, forwarded = ("siameseduo.labels", 0), []

    async def forward(records):
        forwarded.extend(record.offset for record in records)
        if len(forwarded) == 3:
            await parts.agents._revoked(parts.app, {labels})

    parts.labeller.forward = forward
    asyncio.run(parts.agents._label({labels: FETCH[READINGS]}))
    assert forwarded == [0, 1, 2]
    parts.app.commit_offsets.assert_called_once_with({labels: 2})


def test_a_refusal_by_the_broker_is_no_records_fault(parts):
    parts.scorer.score.side_effect = BrokerError("not allowed")
    with pytest.raises(BrokerError):
        asyncio.run(parts.agents._score(FETCH))
    asyncio.run(parts.agents.commit())
    parts.shared.outbox.dead_letter.assert_not_called()
    parts.app.commit_offsets.assert_called_once_with({})
