"""`siameseduo`, ending when its standard input closes: so it cannot outlive a killed parent."""

import os
import threading

from siameseduo.cli import main


def _follow_parent() -> None:
    os.read(0, 1)
    os._exit(1)


if __name__ == "__main__":
    threading.Thread(target=_follow_parent, daemon=True).start()
    main()
