"""What a person sees while a replay runs."""

import time

from rich.progress import Progress

from siameseduo_replay.judge.predictions import Trace

_LINES = 18
_BAR = 30


class ProgressChart:
    """A progress bar with the live G-mean, under a chart that grows a line at a time."""

    def __init__(self, bar: Progress) -> None:
        self._bar, self._task = bar, bar.add_task("readings", status="", total=None)
        self._next_look, self._charted = 0.0, 0
        self._hint_at: float | None = time.monotonic() + 5

    def __call__(self, trace: Trace) -> None:
        if (now := time.monotonic()) >= self._next_look:
            self.show(trace)
            # A long stream's curve takes a while, which must not slow the replay.
            self._next_look = now + max(0.25, 10 * (time.monotonic() - now))
        if self._hint_at and now > self._hint_at and not trace.deliveries.any():
            self._bar.console.print("Waiting for a worker to answer...")
            self._hint_at = None

    def show(self, trace: Trace, finished: bool = False) -> None:
        total, heard = len(trace.stream), trace.deliveries.nonzero()[0]
        if not len(heard):
            return
        self._hint_at, done = None, total if finished else int(heard[-1]) + 1
        self._bar.update(self._task, total=total, completed=done)
        if not (trace.truth >= 0).any():
            return
        curve = trace.curve()
        status = f"G-mean {curve[done - 1]:.3f}, {len(trace.labelled_at)} labels"
        self._bar.update(self._task, status=status)
        for end in sorted({line * total // _LINES for line in range(1, _LINES + 1)}):
            if self._charted < end <= done:
                self._chart(trace, end, float(curve[end - 1]))

    def _chart(self, trace: Trace, end: int, gmean: float) -> None:
        console = self._bar.console
        if not self._charted:
            console.print(f"{'reading':>9} {'labels':>7}  G-mean")
        if any(self._charted <= drift < end for drift in trace.stream.drifts):
            console.print(f"{'':18} drift: the classes have moved")
        labels = sum(position <= end for position in trace.labelled_at)
        block = "#" if console.options.ascii_only else "█"
        console.print(f"{end:9,} {labels:7,}  {gmean:.3f} {block * round(_BAR * gmean)}")
        self._charted = end
