"""Says in the log which of the settings' rules and derived signals match nothing."""

import asyncio
import logging

from siameseduo.console.state.view import View
from siameseduo.errors import InputError
from siameseduo.kafka.state.follower import StateFollower
from siameseduo.settings import Settings

log = logging.getLogger(__name__)

_FIRST_WAIT, _LONGEST_WAIT = 60, 3600  # seconds; each wait is twice the last


async def point_out_unmatched(settings: Settings, follower: StateFollower) -> None:
    """Until cancelled. It goes by every worker's checkpoints, since a rule may fit one source."""
    view, told, wait = View(follower), set[tuple[str, str]](), _FIRST_WAIT
    while True:
        await asyncio.sleep(wait)
        found = await asyncio.to_thread(_unmatched, settings, view)
        for model, text in sorted(found - told):
            log.warning("model %r: %s so far", model, text)
        told, wait = found, min(2 * wait, _LONGEST_WAIT)


def _unmatched(settings: Settings, view: View) -> set[tuple[str, str]]:
    found = set()
    for model in view.names():
        if (own := settings.for_model(model)).rules or own.derived:
            try:
                found |= {(model, text) for text in view.unmatched(model, own)}
            except InputError:
                continue  # a checkpoint that cannot be read is told of by the worker that needs it
    return found
