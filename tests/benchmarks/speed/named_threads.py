"""`python -m siameseduo`, with threads whose names Linux knows."""

import threading
from pathlib import Path

from siameseduo.cli import main

_start = threading.Thread.start


def start(thread):
    _start(thread)
    if thread.name.startswith("learning"):
        Path(f"/proc/self/task/{thread.native_id}/comm").write_text("owner")


if __name__ == "__main__":
    threading.Thread.start = start
    main()
