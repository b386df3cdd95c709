"""The sums by bin from which new conditions are ranked, compiled.

As in histogram boosting (Ke et al., 2017, "LightGBM"), one pass over the rows serves every
candidate condition on a variable.
"""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from llvmlite import ir

from evoxai._core.fastmath import ONE, ZERO
from evoxai._core.jit import allocating_kernel, with_machine_code
from evoxai._core.types import Floats, Integers
from evoxai.scorecard._buffers import BLOCK, CardRows, PackedCard, Workspace
from evoxai.scorecard._kernels import forward

# A bin's sums: the first and second derivatives by the new points, then the mixed derivatives with
# each base and each other rule's points.
GRADIENT, CURVATURE, FIRST_MIXED = range(3)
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
    sums: Floats,
) -> None:
    """Add up the derivatives that the last rule would have if it held only in one bin.

    ``sums`` has the shape (variables, bins, a multiple of ``LANES``).
    """
    last = card.n_linear - 1
    output = card.outputs[last]
    truth = work.slopes[last]
    errors = work.errors[output]
    curvatures = work.curvatures[output]
    shares = work.shares[output]
    mixed = work.spare[0]
    width = sums.shape[2]
    terms = np.zeros((BLOCK, width), np.float32)
    kept = np.empty(BLOCK, np.uint64)  # Unsigned indexes need no check for wrapping round.
    for start in range(0, len(rows.weights), BLOCK):
        forward(rows, card, parameters, start, work)
        n_kept = 0
        for i in range(BLOCK):
            doubt = abs(errors[i]) + curvatures[i] * (ONE - shares[i])
            kept[n_kept] = i
            if truth[i] * doubt > _LEAST_DOUBT * rows.weights[start + i]:
                n_kept += 1

        for at in range(n_kept):
            row = kept[at]
            terms[at, GRADIENT] = errors[row] * truth[row]
            terms[at, CURVATURE] = curvatures[row] * truth[row] * truth[row] * (ONE - shares[row])
        for other in range(last):
            own_part = ONE if card.outputs[other] == output else ZERO
            other_shares = work.shares[card.outputs[other]]
            slopes = work.slopes[other]
            for i in range(BLOCK):
                mixed[i] = curvatures[i] * truth[i] * (own_part - other_shares[i]) * slopes[i]
            for at in range(n_kept):
                terms[at, FIRST_MIXED + other] = mixed[kept[at]]

        for position in range(len(variables)):
            bins = rows.bins[variables[position], start:]
            histogram = sums[position]
            for lane in range(0, width, LANES):
                for at in range(n_kept):
                    place = np.int64(bins[kept[at]]) * width + lane
                    _add_lanes(histogram, place, terms, at * width + lane)
