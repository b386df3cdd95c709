"""Orders of items, and their operators.

The order crossover is from Davis (1985), "Applying adaptive algorithms to epistatic domains", and
the one by position from Syswerda (1991), "Schedule optimization using genetic algorithms".
"""

from collections.abc import Hashable
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from evoxai._core.settings import check_count
from evoxai._core.types import Booleans, Integers
from evoxai.evolution._engine import Genomes
from evoxai.evolution._spaces._draws import draw_below, draw_others
from evoxai.evolution._spaces._space import Space, read_numbers
from evoxai.evolution._spaces._variation import (
    ArrayCrossover,
    ArrayMutation,
    Mating,
    Variation,
    leave_unchanged,
)


class Permutation(Space):
    """An order of items. The fitness function gets an array with each of 0, 1, 2, ... once.

    Parameters
    ----------
    n_items : int
        How many; at least 2.
    """

    def __init__(self, n_items: int) -> None:
        check_count("n_items of a Permutation", n_items, least=2)
        self.n_genes = n_items

    def __repr__(self) -> str:
        return f"Permutation({self.n_genes})"

    def sample(self, count: int, rng: np.random.Generator) -> Integers:
        """Shuffle the items."""
        return rng.permuted(np.tile(np.arange(self.n_genes), (count, 1)), axis=1)

    def decode(self, genomes: Genomes) -> Integers:
        """Return integers, which can index the items."""
        return genomes.astype(np.int64)

    def encode(self, individual: ArrayLike) -> Integers:
        """Check that each item is there once."""
        order = read_numbers(individual, (self.n_genes,))
        if not np.array_equal(np.sort(order), np.arange(self.n_genes)):
            raise ValueError(
                f"An order must hold each of 0 to {self.n_genes - 1} once, not {individual!r}."
            )
        return order.astype(np.int64)

    def kind(self) -> Hashable:
        """Return something new, since items must not pass from one order to another."""
        return object()

    def variation(self, *alike: Self) -> Variation:
        """Return the operators for one search."""
        crossovers = {
            "order": ArrayCrossover(2, _cross_by_order, starts_from_rival=True),
            "position": ArrayCrossover(2, _cross_by_position, starts_from_rival=True),
            "none": ArrayCrossover(1, _copy_parent),
        }
        mutations: dict[str, ArrayMutation] = {
            "inversion": _invert,
            "swap": _swap,
            "shift": _shift,
        }
        return Variation(
            crossovers,
            mutations | {"none": leave_unchanged},
            default_crossovers=list(crossovers),
            default_mutations=list(mutations),
            has_rivals=True,
        )


def _cross_by_order(mating: Mating) -> Integers:
    """Keep a stretch of the first parent in place, and put the rest in the second's order."""
    first = mating.parent(0)
    start, end = _draw_stretches(first, mating.rng)
    places = np.arange(first.shape[1])
    return _fill_in_order(first, (start <= places) & (places <= end), mating.parent(1))


def _cross_by_position(mating: Mating) -> Integers:
    """Keep a random half of the first parent in place, and put the rest in the second's order."""
    first = mating.parent(0)
    return _fill_in_order(first, mating.rng.random(first.shape) < 0.5, mating.parent(1))


def _copy_parent(mating: Mating) -> Genomes:
    return mating.parent(0)


def _fill_in_order(first: Genomes, is_kept: Booleans, second: Genomes) -> Integers:
    rows = np.arange(len(first))[:, None]
    children = first.astype(np.int64)
    others = second.astype(np.int64)
    is_placed = np.empty(children.shape, bool)  # by item
    is_placed[rows, children] = is_kept
    # Each row has as many free places as items to place, so the rows stay in step.
    children[~is_kept] = others[~is_placed[rows, others]]
    return children


def _invert(orders: Genomes, rng: np.random.Generator) -> Genomes:
    """Reverse a stretch. In a tour, that changes only two legs."""
    start, end = _draw_stretches(orders, rng)
    places = np.arange(orders.shape[1])
    sources = np.where((start <= places) & (places <= end), start + end - places, places)
    return np.take_along_axis(orders, sources, axis=1)


def _swap(orders: Genomes, rng: np.random.Generator) -> Genomes:
    """Exchange two items."""
    start, end = _draw_stretches(orders, rng)
    places = np.arange(orders.shape[1])
    sources = np.where((places == start) | (places == end), start + end - places, places)
    return np.take_along_axis(orders, sources, axis=1)


def _shift(orders: Genomes, rng: np.random.Generator) -> Genomes:
    """Move a few neighbouring items, most often one, from one end of a stretch to the other."""
    start, end = _draw_stretches(orders, rng)
    places = np.arange(orders.shape[1])
    n_moved = np.minimum(rng.geometric(0.5, start.shape), end - start)
    turns = np.where(rng.random(start.shape) < 0.5, n_moved, -n_moved)
    rotated = start + (places - start + turns) % (end - start + 1)
    sources = np.where((start <= places) & (places <= end), rotated, places)
    return np.take_along_axis(orders, sources, axis=1)


def _draw_stretches(orders: Genomes, rng: np.random.Generator) -> tuple[Integers, Integers]:
    """Return, as columns, the first and last place of a stretch of at least two in each order."""
    count, n_items = orders.shape
    one = draw_below(n_items, count, rng)
    other = draw_others(one, n_items, rng)
    return np.minimum(one, other)[:, None], np.maximum(one, other)[:, None]
