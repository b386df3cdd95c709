"""Random numbers inside kernels, from a SplitMix64 stream that the caller owns.

The generator is from Steele, Lea and Flood (2014), "Fast splittable pseudorandom number
generators", with the constants of Vigna's version.
"""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from evoxai._core.jit import inline
from evoxai._core.types import Whole

Stream: TypeAlias = NDArray[np.uint64]


def new_stream(rng: np.random.Generator) -> Stream:
    """Start a stream. Each task gets its own beforehand, so threads cannot change a result."""
    return rng.integers(2**64, size=1, dtype=np.uint64)


@inline
def uniform(stream: Stream) -> float:
    """Draw from [0, 1)."""
    # These must wrap round. Under NUMBA_DISABLE_JIT the operators would warn of that.
    stream[0] = np.add(stream[0], np.uint64(0x9E3779B97F4A7C15))
    bits = stream[0]
    bits = np.multiply(bits ^ (bits >> np.uint64(30)), np.uint64(0xBF58476D1CE4E5B9))
    bits = np.multiply(bits ^ (bits >> np.uint64(27)), np.uint64(0x94D049BB133111EB))
    bits = bits ^ (bits >> np.uint64(31))
    highest_53_bits = np.int64(bits >> np.uint64(11))  # as many as a float holds
    return float(highest_53_bits) / 2.0**53


@inline
def below(stream: Stream, limit: Whole) -> int:
    """Draw a whole number from 0 to ``limit - 1``."""
    return int(uniform(stream) * limit)


@inline
def poisson(stream: Stream, mean: float) -> int:
    """Draw a count with a small mean, by Knuth's product of uniform numbers."""
    count = 0
    limit = np.exp(-mean)
    product = uniform(stream)
    while product > limit:
        count += 1
        product *= uniform(stream)
    return count
