"""Random draws for a generation's few children, where the cost of a call is what counts."""

import numpy as np

from evoxai._core.types import Integers


def draw_below(limit: int | Integers, count: int, rng: np.random.Generator) -> Integers:
    """Draw whole numbers from 0 to ``limit - 1``, several times quicker than ``rng.integers``."""
    return (rng.random(count) * limit).astype(np.int64)


def draw_others(numbers: Integers, limit: int | Integers, rng: np.random.Generator) -> Integers:
    """Draw for each of these whole numbers another one below ``limit``."""
    return (numbers + 1 + draw_below(limit - 1, len(numbers), rng)) % limit


def pick_genes(
    shape: tuple[int, ...], expected_changes: float, rng: np.random.Generator
) -> tuple[Integers, Integers]:
    """Return the rows and columns of random genes, on average so many in each genome."""
    n_genomes, n_genes = shape
    count = rng.poisson(expected_changes * n_genomes)
    return np.divmod(draw_below(n_genomes * n_genes, count, rng), n_genes)
