"""When garbage is collected, and when glibc hands freed memory back to the kernel."""

import ctypes
import gc
import os
import platform
from collections.abc import Iterator
from contextlib import contextmanager

_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3

# Read when torch is imported. With huge pages, a large tensor costs a few page faults and not thousands.
os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")


def keep_freed() -> None:
    """Otherwise each large tensor goes back, and has to be cleared again for the next layer."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(_TRIM_THRESHOLD, 2**28)
        ctypes.CDLL(None).mallopt(_MMAP_THRESHOLD, 2**25)


def release_freed(collect: bool = False) -> None:
    """Loading a model leaves gigabytes that nothing will use again. One that was let go needs collecting."""
    if collect:
        gc.collect()
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)


@contextmanager
def uncollected() -> Iterator[None]:
    """Importing torch or a model makes a million lasting objects, which the collector would keep visiting."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()
