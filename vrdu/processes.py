"""Worker processes that end with the job."""

import os
import signal
import threading
import time


def follow_parent(parent: int) -> None:
    """A pool's initializer: leave Ctrl-C to the process `parent`, and end when it does, even by SIGKILL."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if os.name == "posix":  # On Windows an orphan keeps its parent's id.
        threading.Thread(target=watch, daemon=True).start()
