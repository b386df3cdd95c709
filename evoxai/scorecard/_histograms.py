"""The sums by bin from which new conditions are ranked, compiled."""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from llvmlite import ir

from evoxai._core.fastmath import ONE
from evoxai._core.jit import allocating_kernel, with_machine_code
from evoxai._core.types import Floats, Integers
from evoxai.scorecard._kernels import BLOCK, CardRows, Layout, forward

LANES = 8  # A bin's sums are added eight at a time; LLVM leaves such short loops scalar.


def _vector_add(_typing_context: object, *arguments: Any) -> tuple[object, Callable[..., object]]:
    def generate(context: Any, builder: Any, signature: Any, packed: Any) -> object:
        values = [builder.extract_value(packed[0], at) for at in range(4)]
        vector = ir.VectorType(ir.FloatType(), LANES).as_pointer()
        sums, terms = (
            builder.bitcast(
                builder.gep(
                    context.make_array(arguments[at])(context, builder, values[at]).data,
                    [values[at + 1]],
                ),
                vector,
            )
            for at in (0, 2)
        )
        total = builder.fadd(builder.load(sums, align=4), builder.load(terms, align=4))
        builder.store(total, sums, align=4)
        return context.get_dummy_value()

    return numba.void(numba.types.StarArgTuple(arguments)), generate


@with_machine_code(_vector_add)
def _add_lanes(sums: Floats, at: int, terms: Floats, start: int) -> None:
    """Add a few neighbouring numbers with one instruction."""
    sums.flat[at : at + LANES] += terms.flat[start : start + LANES]


@allocating_kernel
def sum_by_bin(
    rows: CardRows,
    layout: Layout,
    parameters: Floats,
    slopes: Floats,
    state: Floats,
    variables: Integers,
    sums: Floats,
) -> None:
    """Add up what the last rule would gain if it held only in one bin of one variable.

    ``sums[variable, bin]`` gets the gradient of its points, their second derivative, and their
    mixed derivatives with the bases and the other rules' points.
    """
    last, width = len(rows.targets) + layout.n_rules - 1, sums.shape[2]
    output, truth = layout.outputs[last], slopes[last]
    terms, kept = np.zeros((BLOCK, width), np.float32), np.empty(BLOCK, np.int64)
    error, curvature = state[1, output], state[2, output]
    for start in range(0, len(rows.weights), BLOCK):
        forward(rows, layout, parameters, start, slopes, state)
        n_kept = 0
        for i in range(BLOCK):
            # Rows that the card gets right beyond doubt add next to nothing.
            doubt = abs(error[i]) + curvature[i] * (ONE - state[0, output, i])
            kept[n_kept] = i
            n_kept += truth[i] * doubt > np.float32(1e-3) * rows.weights[start + i]
        for at in range(n_kept):
            i = kept[at]
            terms[at, 0] = error[i] * truth[i]
            terms[at, 1] = curvature[i] * truth[i] * truth[i] * (ONE - state[0, output, i])
        for b in range(last):
            same, share = np.float32(layout.outputs[b] == output), state[0, layout.outputs[b]]
            mixed = state[3, 0]
            for i in range(BLOCK):
                mixed[i] = curvature[i] * truth[i] * (same - share[i]) * slopes[b, i]
            for at in range(n_kept):
                terms[at, 2 + b] = mixed[np.uint64(kept[at])]
        for position in range(len(variables)):
            bins, cells = rows.bins[variables[position], start:], sums[position]
            for lane in range(0, width, LANES):
                for at in range(n_kept):
                    place = np.int64(bins[np.uint64(kept[at])]) * width + lane
                    _add_lanes(cells, place, terms, at * width + lane)
