"""The sums by bin from which new conditions are ranked, compiled.

As in histogram boosting (Ke et al., 2017, "LightGBM"), one pass over the rows serves every
candidate condition on a variable.
"""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from llvmlite import ir

from evoxai._core.fastmath import ONE
from evoxai._core.jit import allocating_kernel, with_machine_code
from evoxai._core.types import Floats, Integers
from evoxai.scorecard._buffers import BLOCK, FIRST_RULE, CardRows, PackedCard, Workspace
from evoxai.scorecard._kernels import forward

# A bin's sums: the first and second derivatives by the new points, then the mixed derivatives with
# their partners: the base and the other rules' points of the same score.
GRADIENT, CURVATURE, FIRST_MIXED = range(3)
NO_PARTNER = -1
LANES = 8  # They are added eight at a time; LLVM leaves such short loops scalar.
_LEAST_DOUBT = np.float32(1e-3)  # Rows that the card gets right beyond this add next to nothing.


def _vector_add(_typing_context: object, *types: Any) -> tuple[object, Callable[..., object]]:
    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> object:
        def lanes_at(position: int) -> Any:
            """Point into the array at one position of the arguments, by the index after it."""
            value = builder.extract_value(arguments[0], position)
            index = builder.extract_value(arguments[0], position + 1)
            array = context.make_array(types[position])(context, builder, value)
            vector = ir.VectorType(ir.FloatType(), LANES)
            return builder.bitcast(builder.gep(array.data, [index]), vector.as_pointer())

        sums = lanes_at(0)
        terms = lanes_at(2)
        total = builder.fadd(builder.load(sums, align=4), builder.load(terms, align=4))
        builder.store(total, sums, align=4)
        return context.get_dummy_value()

    return numba.void(numba.types.StarArgTuple(types)), generate


@with_machine_code(_vector_add)
def _add_lanes(sums: Floats, at: int, terms: Floats, start: int) -> None:
    """Add a few neighbouring numbers with one instruction."""
    sums.flat[at : at + LANES] += terms.flat[start : start + LANES]


@allocating_kernel
def sum_by_bin(
    rows: CardRows,
    card: PackedCard,
    parameters: Floats,
    work: Workspace,
    variables: Integers,
    outputs: Integers,
    partners: Integers,
    sums: Floats,
    supports: Floats,
) -> None:
    """Add up the derivatives that the last rule's points would have if it held only in one bin.

    ``partners`` lists parameters for each of ``outputs``. ``sums`` has the shape (outputs,
    variables, bins, a multiple of ``LANES``). ``supports``, by variable and bin, gets the number of
    real rows on which the rule holds at least half.
    """
    truth = work.slopes[FIRST_RULE + card.n_rules - 1]
    mixing = work.spare[0]
    width = sums.shape[3]
    terms = np.zeros((BLOCK, width), np.float32)
    chosen = np.empty(BLOCK, np.uint64)  # Unsigned indexes need no check for wrapping round.
    for start in range(0, len(rows.weights), BLOCK):
        forward(rows, card, parameters, start, work)
        for i in range(BLOCK):
            count = rows.real_counts[start + i]
            if count > 0 and truth[i] >= 0.5:
                for position in range(len(variables)):
                    supports[position, rows.bins[variables[position], start + i]] += count

        for scanned in range(len(outputs)):
            errors = work.errors[outputs[scanned]]
            curvatures = work.curvatures[outputs[scanned]]
            shares = work.shares[outputs[scanned]]
            n_chosen = 0
            for i in range(BLOCK):
                curvature = curvatures[i] * (ONE - shares[i])
                chosen[n_chosen] = i
                if truth[i] * (abs(errors[i]) + curvature) > _LEAST_DOUBT * rows.weights[start + i]:
                    mixing[n_chosen] = curvature * truth[i]
                    n_chosen += 1

            for at in range(n_chosen):
                terms[at, GRADIENT] = errors[chosen[at]] * truth[chosen[at]]
                terms[at, CURVATURE] = mixing[at] * truth[chosen[at]]
            for place in range(partners.shape[1]):
                if partners[scanned, place] == NO_PARTNER:
                    break
                slopes = work.slopes[card.slope_rows[partners[scanned, place]]]
                for at in range(n_chosen):
                    terms[at, FIRST_MIXED + place] = mixing[at] * slopes[chosen[at]]

            for position in range(len(variables)):
                bins = rows.bins[variables[position], start:]
                histogram = sums[scanned, position]
                for lane in range(0, width, LANES):
                    for at in range(n_chosen):
                        cell = np.int64(bins[chosen[at]]) * width + lane
                        _add_lanes(histogram, cell, terms, at * width + lane)
