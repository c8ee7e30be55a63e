"""Runs `MODULE ARGS...` for as long as the supervisor lives, even if that is killed outright."""

import os
import runpy
import signal
import sys
import threading
import time

GRACE_SECONDS = 10


def follow_supervisor() -> None:
    os.read(0, 1)  # The supervisor never writes: this returns when its end of the pipe closes.
    os.kill(os.getpid(), signal.SIGTERM)
    time.sleep(GRACE_SECONDS)
    os._exit(1)


if __name__ == "__main__":
    threading.Thread(target=follow_supervisor, daemon=True).start()
    del sys.argv[0]
    runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
