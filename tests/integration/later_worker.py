"""`siameseduo`, with the clock by which a worker looks for silence ten minutes ahead."""

import runpy

from siameseduo.monitor.monitor import Monitor

if __name__ == "__main__":
    look = Monitor.look_for_silence
    Monitor.look_for_silence = lambda self, now, since: look(self, now + 600, since)
    runpy.run_module("siameseduo", run_name="__main__")
