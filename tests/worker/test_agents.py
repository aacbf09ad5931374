"""The order of a commit, with stand-ins for Faust and the outbox."""

import asyncio
from unittest.mock import AsyncMock, MagicMock

import pytest

from siameseduo.errors import BrokerError
from siameseduo.messages.records import Record
from siameseduo.settings import load_settings
from siameseduo.worker.agents.isolation import isolating_failures
from siameseduo.worker.agents.label import LabelAgent
from siameseduo.worker.agents.runner import Agents
from siameseduo.worker.faust_internals import Fetched

READINGS, LABELS = ("siameseduo.readings", 0), ("siameseduo.labels", 0)
LABEL = b'{"label": "hot", "features": {"temp": 1}}'
RECORDS = [Record(*LABELS, offset, 0, None, LABEL) for offset in range(9)]


def test_offsets_are_committed_only_once_the_output_and_the_sources_are_acknowledged():
    app, context, scorer = MagicMock(commit_offsets=AsyncMock()), MagicMock(), MagicMock()
    context.settings, scorer.feed.handled = load_settings(), {READINGS: 9}
    scorer.models.needs_order, scorer.models.checkpoint.return_value = False, 0
    context.outbox.acknowledged = AsyncMock(side_effect=[False, True, False, True, True])
    agents = Agents(app, context, scorer, MagicMock(handled={}), homes=4)
    assert [bool(asyncio.run(agents.commit())) for _ in range(3)] == [False, False, True]
    app.commit_offsets.assert_called_once_with({READINGS: 9})


def test_a_record_that_causes_an_unforeseen_error_is_the_only_dead_letter():
    handled, outbox = [], MagicMock()

    async def handle(records):
        if RECORDS[6] in records:
            raise RecursionError
        handled.extend(record.offset for record in records)

    asyncio.run(isolating_failures(handle, RECORDS, "score", outbox))
    assert handled == [0, 1, 2, 3, 4, 5, 7, 8]
    outbox.dead_letter.assert_called_once_with(RECORDS[6], "it caused RecursionError()", "score")


def test_a_refusal_by_the_broker_is_no_records_fault():
    outbox, refusing = MagicMock(), AsyncMock(side_effect=BrokerError("not allowed"))
    with pytest.raises(BrokerError):
        asyncio.run(isolating_failures(refusing, RECORDS, "score", outbox))
    outbox.dead_letter.assert_not_called()


def test_labels_count_as_handled_one_by_one_until_a_rebalance():
    outbox, handled_by_then = MagicMock(), []
    agent = LabelAgent(load_settings(), MagicMock(), MagicMock(), outbox)

    def journal(*entry):
        handled_by_then.append(dict(agent.handled))
        if len(handled_by_then) == 3:
            agent.interrupt()
        return True

    outbox.journal = journal
    asyncio.run(agent.handle(Fetched({LABELS: RECORDS})))
    assert (handled_by_then, agent.handled) == ([{}, {LABELS: 1}, {LABELS: 2}], {})
