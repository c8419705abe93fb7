"""Keeping freed memory in the process."""

import ctypes
import platform

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def reuse_freed_memory() -> None:
    """Stop glibc from handing activations back to the system after each step, only to fault them in again.

    PyTorch does the same on a GPU. The process's peak memory stays as it was.
    """
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_THRESHOLD, 32 * 2**20)  # The most that it allows.
        libc.mallopt(_M_TRIM_THRESHOLD, -1)
