"""Observing background threads."""

import threading
import time


def get_worker_threads():
    prefixes = ("surgphase-decode", "surgphase-plan", "surgphase-assemble")
    return [thread.name for thread in threading.enumerate() if thread.name.startswith(prefixes)]


def wait_until(condition, timeout=10):
    deadline = time.monotonic() + timeout
    while not condition():
        assert time.monotonic() < deadline, f"the condition was not met within {timeout} s"
        time.sleep(0.005)
