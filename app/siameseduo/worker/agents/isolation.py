"""After a fault that nobody foresaw, records are halved until its cause stands alone."""

import logging
from collections.abc import Awaitable, Callable, Sequence

from siameseduo.errors import BrokerError
from siameseduo.messages.records import Record, origin
from siameseduo.worker.outbox import Outbox

log = logging.getLogger(__name__)


async def isolating_failures(
    handle: Callable[[Sequence[Record]], Awaitable[None]],
    records: Sequence[Record],
    stage: str,
    outbox: Outbox,
) -> None:
    try:
        await handle(records)
    except BrokerError:
        raise
    except Exception as error:
        if len(records) == 1:
            log.exception("the %s agent failed on %s", stage, origin(records[0]))
            outbox.dead_letter(records[0], f"it caused {error!r}", stage)
            return
        for half in (records[: len(records) // 2], records[len(records) // 2 :]):
            await isolating_failures(handle, half, stage, outbox)
