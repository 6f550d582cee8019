"""Kills a piece of work at each of its steps in turn."""

import multiprocessing
import os
import signal
import sys
from itertools import count
from pathlib import Path

_CHANGES = "os.mkdir", "os.remove", "os.rename", "os.rmdir"


def kills(work, folder):
    """Yield after each SIGKILL of `work`, which comes one change under `folder` later each time.

    A file that `work` opens for writing is left empty. The last run ends by itself.
    """
    for steps in count():
        child = multiprocessing.get_context("fork").Process(target=_run, args=(work, folder, steps))
        child.start()
        child.join(300)
        if child.exitcode != -signal.SIGKILL:
            child.kill()
            assert child.exitcode == 0 and steps
            return
        yield


def _run(work, folder, steps):
    taken = count()

    def watch(event, args):
        writes = event == "open" and args[2] & os.O_TRUNC
        changes = writes or event in _CHANGES
        if changes and str(args[0]).startswith(str(folder)) and next(taken) == steps:
            if writes:
                Path(args[0]).write_bytes(b"")
            os.kill(os.getpid(), signal.SIGKILL)

    sys.addaudithook(watch)
    work()
