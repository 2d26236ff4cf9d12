"""When glibc hands freed memory back to the kernel. Elsewhere these do nothing."""

import ctypes
import gc
import platform

_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3


def keep_freed() -> None:
    """Otherwise each large tensor goes back, and has to be cleared again for the next layer."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(_TRIM_THRESHOLD, 2**28)
        ctypes.CDLL(None).mallopt(_MMAP_THRESHOLD, 2**25)


def release_freed() -> None:
    """For when a model has been loaded or let go, which leaves gigabytes that nothing will use again."""
    gc.collect()
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
