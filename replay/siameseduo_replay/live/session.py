"""One replay from start to end."""

from collections.abc import Callable

from siameseduo.settings import Settings
from siameseduo_replay.data.stream import Stream
from siameseduo_replay.live.display import Display
from siameseduo_replay.live.link import Link
from siameseduo_replay.live.replay import Replay
from siameseduo_replay.live.visitor import Visitor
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
    visitor: Visitor | None = None,
) -> Trace:
    """`prepare` is told the model's method once that is known, as it decides the scaling.

    `check` is called often, and may raise to end the replay.
    """
    with Link(settings, model, timeout) as link, progress_bar() as bar:
        display = Display(bar)

        def watch(trace: Trace) -> None:
            check()
            display(trace)

        link.open()
        stream, oracle = prepare(link.method())
        replay = Replay(link, stream, oracle, watch)
        replay.teach()
        if (known := prepare(link.method()))[0] is not stream:
            # The same ids again, so these starters replace those.
            replay = Replay(link, *known, watch)
            replay.teach()
        trace = replay.run(rate, visitor)
        display.show(trace, finished=True)
    return trace
