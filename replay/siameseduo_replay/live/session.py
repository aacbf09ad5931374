"""One replay from start to end."""

from collections.abc import Callable

from siameseduo.settings import Settings
from siameseduo_replay.data.stream import Stream
from siameseduo_replay.live.client import ModelClient
from siameseduo_replay.live.console_user import ConsoleUser
from siameseduo_replay.live.progress import ProgressChart
from siameseduo_replay.live.replay import Replay
from siameseduo_replay.oracle import Oracle
from siameseduo_replay.output import progress_bar
from siameseduo_replay.trace import Trace


def replay_stream(
    settings: Settings,
    model: str,
    prepare: Callable[[str | None], tuple[Stream, Oracle]],
    rate: float | None,
    timeout: float,
    check: Callable[[], None] = lambda: None,
    user: ConsoleUser | None = None,
) -> Trace:
    """`prepare` is told the model's method once that is known, as it decides the scaling.

    `check` is called often, and may raise to end the replay.
    """
    with ModelClient(settings, model, timeout, check=check) as client, progress_bar() as bar:
        chart = ProgressChart(bar)
        client.open()
        stream, oracle = prepare(client.method())
        replay = Replay(client, stream, oracle, chart)
        replay.teach()
        if (known := prepare(client.method()))[0] is not stream:
            # The same ids again, so these starters replace those.
            replay = Replay(client, *known, chart)
            replay.teach()
        trace = replay.run(rate, user)
        chart.show(trace, finished=True)
    return trace
