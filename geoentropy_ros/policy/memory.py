"""Keeping a step's memory for the next step."""

import ctypes

_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4  # from glibc's malloc.h


def keep_freed_memory() -> None:
    """Have glibc reuse large blocks. By default each goes back to the system when it is freed.

    Every step frees and takes the same large tensors, and faulting their pages in anew costs
    about a fifth of the step.
    """
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(_M_MMAP_MAX, 0)
        mallopt(_M_TRIM_THRESHOLD, -1)
