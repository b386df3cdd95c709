"""Arrays for kernels."""

import math

import numpy as np

_CACHE_LINE = 64


def aligned_zeros(shape: tuple[int, ...], dtype: type) -> np.ndarray:
    """Allocate on a cache line. Otherwise each wide load straddles two, at twice the cost."""
    n_bytes = math.prod(shape) * np.dtype(dtype).itemsize
    memory = np.zeros(n_bytes + _CACHE_LINE, np.uint8)
    start = -memory.ctypes.data % _CACHE_LINE
    return memory[start : start + n_bytes].view(dtype).reshape(shape)


def aligned(array: np.ndarray, dtype: type) -> np.ndarray:
    """Copy an array onto a cache line."""
    copy = aligned_zeros(array.shape, dtype)
    copy[...] = array
    return copy
