"""The operators for real and whole numbers."""

from functools import partial

import numpy as np

from evoxai._core.types import Floats
from evoxai.evolution._spaces._differential import Differential, RotatedDifferential
from evoxai.evolution._spaces._draws import draw_below, pick_genes
from evoxai.evolution._spaces._rates import Rates
from evoxai.evolution._spaces._scale import Scale
from evoxai.evolution._spaces._variation import (
    ArrayCrossover,
    Mating,
    Variation,
    at_each_strength,
    gene_crossovers,
    leave_unchanged,
)

# Distribution indexes, at their usual values. A higher one keeps a child nearer to its parents.
_CROSSOVER_INDEX = 15
_MUTATION_INDEX = 20


def number_variation(scale: Scale) -> Variation:
    """Return the operators for one search among numbers."""
    rates = Rates("differential")
    rotated_rates = Rates("rotated")
    differential = Differential(scale, rates)
    rotated = RotatedDifferential(scale, rotated_rates)
    simulated_binary = partial(_cross_simulated_binary, scale)
    crossovers = {
        "differential": ArrayCrossover(3, differential, starts_from_rival=True),
        "rotated": ArrayCrossover(3, rotated, starts_from_rival=True),
        "simulated_binary": ArrayCrossover(2, simulated_binary, starts_from_rival=True),
    }
    mutations = at_each_strength(partial(_mutate_polynomially, scale))
    return Variation(
        crossovers | gene_crossovers(),
        {"none": leave_unchanged, "redraw": partial(_redraw, scale), **mutations},
        default_crossovers=list(crossovers),
        default_mutations=["none", "redraw", "weak"],
        has_rivals=True,
        rates=[rates, rotated_rates],
    )


def _cross_simulated_binary(scale: Scale, mating: Mating) -> Floats:
    """Draw half of the numbers anew, each near its value in one parent or the other.

    From Deb and Agrawal (1995), "Simulated binary crossover for continuous search space".
    """
    first = mating.parent(0)
    halfway = (scale.to_points(mating.parent(1)) - scale.to_points(first)) / 2
    draws, sides, chances = mating.rng.random((3, *first.shape))
    spreads = np.where(draws < 0.5, 2 * draws, 1 / (2 - 2 * draws)) ** (1 / (_CROSSOVER_INDEX + 1))
    steps = halfway + np.where(sides < 0.5, spreads, -spreads) * halfway
    return scale.move(first, np.where(chances < 0.5, steps, 0.0))


def _redraw(scale: Scale, genomes: Floats, rng: np.random.Generator) -> Floats:
    """Draw one number of each genome anew, which brings back what the whole population has lost."""
    genes = draw_below(genomes.shape[1], len(genomes), rng)
    fresh = scale.sample(len(genomes), rng)
    rows = np.arange(len(genomes))
    genomes[rows, genes] = fresh[rows, genes]
    return genomes


def _mutate_polynomially(
    scale: Scale, expected_changes: float, genomes: Floats, rng: np.random.Generator
) -> Floats:
    """Move random numbers, mostly by a small share of their range, and whole ones by at least 1.

    From Deb and Goyal (1996), "A combined genetic adaptive search (GeneAS) for engineering design".
    """
    rows, genes = pick_genes(genomes.shape, expected_changes, rng)
    if len(rows) == 0:
        return genomes
    draws = rng.uniform(-1, 1, len(rows))
    shares = np.sign(draws) * (1 - np.abs(draws) ** (1 / (_MUTATION_INDEX + 1)))
    steps = np.zeros(genomes.shape)
    steps[rows, genes] = shares * scale.width[genes]
    moved = scale.move(genomes, steps)
    was_rounded_back = scale.is_whole & (moved == genomes)
    return scale.nearest(np.where(was_rounded_back, moved + np.sign(steps), moved))
