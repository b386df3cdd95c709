"""How the kernels see a rule base and its training rows.

A genome is an array ``[rule, slot, field]``. Slot 0 of a rule holds its class, and every other slot
a condition or nothing; a rule without conditions is switched off. One more rule at the end holds
the default class. Each condition carries its knots, as positions in the column's grid, so a rule is
a self-contained gene and a genome does not grow with the table. A ramp runs between its first and
last knots, `medium` peaks at the one between, and a step uses the first.
"""

from typing import NamedTuple

from evoxai._core.jit import inline
from evoxai._core.types import Floats, Integers

COLUMN, TEST, KNOT = range(3)  # The three knots start at KNOT.
N_FIELDS = 5
EMPTY = -1
# The kinds of column: fuzzy on tuned or fixed knots, crisp on cuts or levels, or categories.
TUNED, FIXED, CUTS, LEVELS, CATEGORY = range(5)
# A test is a bit mask of categories, or one of these. On a fuzzy column, the first three are a
# falling ramp, `medium` and a rising ramp.
AT_MOST, EQUAL, ABOVE = range(3)
IS_MISSING, IS_PRESENT = -1, -2
MAX_NAMED_CATEGORIES = 62  # One more bit of the mask, never set, stands for all the others.


class Variables(NamedTuple):
    """The conditions that may be built, by column."""

    kinds: Integers
    grids: Floats  # [column, position]: where knots may lie, scaled like the cells
    sizes: Integers  # of the grids; for categories, how many of them a rule may name
    costs: Floats  # [column, position]: of a knot's digits, or the chance gain of so long a list
    middles: Floats  # [column, 3]: the lower end, median and upper end of the middle rows
    signs: Integers  # 1 or -1 if the answer must rise or fall with the column, else 0
    draws: Integers  # columns for new conditions; a telling column appears more often
    may_negate: bool  # whether fixed knots also give `not low` and `not high`
    may_grow: bool  # if not, conditions are only tuned or dropped


class Cases(NamedTuple):
    """Shuffled training rows, which are scored in stages so that a bad move is dropped early."""

    cells: Floats  # [column, row]: a scaled number, a rank or a category's bit; NaN if missing
    labels: Integers
    weights: Integers
    stage_ends: Integers
    stage_weights: Floats  # of all rows up to each end
    stage_margins: Floats  # how far behind a move may be after each stage, and still go on
    plain_weight: float


@inline
def count_conditions(genome: Integers, rule: int) -> int:
    """Count the conditions of one rule."""
    count = 0
    for slot in range(1, genome.shape[1]):
        count += genome[rule, slot, COLUMN] != EMPTY
    return count


@inline
def have_same_knots(first: Integers, second: Integers) -> bool:
    """Tell whether two terms of a column are one `medium`, or one ramp in either direction."""
    same = first[KNOT] == second[KNOT] and first[KNOT + 2] == second[KNOT + 2]
    if first[TEST] == EQUAL or second[TEST] == EQUAL:
        return same and first[TEST] == second[TEST] and first[KNOT + 1] == second[KNOT + 1]
    return same


@inline
def are_equal(first: Integers, second: Integers) -> bool:
    """Compare two genomes."""
    differences = 0
    for index in range(first.size):
        differences |= int(first.flat[index] ^ second.flat[index])
    return differences == 0


@inline
def copy_genome(source: Integers, target: Integers) -> None:
    """Copy with a plain loop, which compiles far faster than a slice assignment."""
    for index in range(source.size):
        target.flat[index] = source.flat[index]
