"""Running a function in a forked child, which saves importing torch for each trial.

The parent must not have computed with torch or opened a decoder: their threads do not survive a fork.
"""

import gc
import os
import signal
import sys
import time
import traceback
from contextlib import suppress

import psutil

KILLED = -signal.SIGKILL


def run_forked(work, log, is_due):
    """Run `work` in a process group of its own, killed once `is_due(process)`. Returns its exit status."""
    sys.stdout.flush()
    gc.freeze()  # Otherwise each child spends seconds on walking torch's objects.
    if (pid := os.fork()) == 0:
        _become_child(work, log)
    child = psutil.Process(pid)
    try:
        while child.status() != psutil.STATUS_ZOMBIE and not is_due(child):
            time.sleep(0.01)
    finally:
        _kill(child)
    return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])


def _become_child(work, log):
    status = 1
    try:
        os.setsid()
        output = os.open(log, os.O_WRONLY | os.O_CREAT | os.O_TRUNC)
        for stream in (sys.stdout, sys.stderr):
            os.dup2(output, stream.fileno())
        status = int(work() or 0)
    except BaseException:
        traceback.print_exc()
    finally:
        sys.stdout.flush()
        os._exit(status)


def _kill(child):
    # torchrun's ranks leave the group, and the child may not have formed it yet.
    family = [child, *child.children(recursive=True)]
    with suppress(ProcessLookupError):
        os.killpg(child.pid, signal.SIGKILL)
    for process in family:
        with suppress(psutil.NoSuchProcess):
            process.kill()
