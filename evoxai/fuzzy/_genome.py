"""How the kernels see a rule base and its training rows.

A genome is an array ``[rule, slot, field]``. Slot 0 of a rule holds its class, and every other slot
a condition or nothing; a rule without conditions is switched off. One more rule at the end holds
the default class. Each condition carries its column's knots, as positions in the column's grid, so
a rule is a self-contained gene and a genome does not grow with the table. Conditions on one column
always carry the same knots, and a rule has at most one of them.
"""

from typing import NamedTuple

from evoxai._core.jit import inline, kernel
from evoxai._core.types import Floats, Integers

COLUMN, TERM, KNOT = range(3)  # The three knots start at KNOT.
N_FIELDS = 5
EMPTY = -1
# A term is one of the fuzzy terms, a bit mask of categories, or one of these.
IS_MISSING, IS_PRESENT = -1, -2
TUNED, FIXED, CATEGORY = range(3)
MAX_NAMED_CATEGORIES = 62  # One more bit of the mask, never set, stands for all the others.


class Problem(NamedTuple):
    """Training rows and the conditions that may be built on them."""

    values: Floats  # [column, row]: scaled numbers, or a category's bit; NaN if missing
    labels: Integers
    weights: Integers
    grids: Floats  # [column, position]: where knots may lie, scaled like the values
    grid_sizes: Integers  # for a column of categories, how many of them a rule may name
    kinds: Integers
    lottery: Integers  # columns to draw for new conditions; a telling column appears more often
    n_terms: int
    total_weight: int


@inline
def count_conditions(genome: Integers, rule: int) -> int:
    """Count the conditions of one rule."""
    count = 0
    for slot in range(1, genome.shape[1]):
        count += genome[rule, slot, COLUMN] != EMPTY
    return count


@kernel
def copy_genome(source: Integers, target: Integers) -> None:
    """Copy with a plain loop, which compiles far faster than a slice assignment."""
    for index in range(source.size):
        target.flat[index] = source.flat[index]


@kernel
def share_knots(genome: Integers, rule: int, slot: int) -> None:
    """Give one condition's knots to all conditions on its column."""
    for other_rule in range(len(genome) - 1):
        for other_slot in range(1, genome.shape[1]):
            if genome[other_rule, other_slot, COLUMN] == genome[rule, slot, COLUMN]:
                for field in range(KNOT, N_FIELDS):
                    genome[other_rule, other_slot, field] = genome[rule, slot, field]
