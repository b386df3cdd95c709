"""One damped Newton step within bounds, compiled (Marquardt, 1963)."""

import numpy as np

from evoxai._core.jit import kernel
from evoxai._core.types import Floats

LOWER, UPPER = range(2)  # the columns of the bounds
_NARROWING = 0.4  # In one step a ramp keeps at least this share of its width.
_NARROWEST = 1e-3  # in interquartile ranges
_KNOT_INERTIA = 1e-3  # A knot with few rows on its ramp would otherwise leap.
_HELD = 1e12  # a curvature that keeps a parameter where it is


@kernel
def newton_step(
    parameters: Floats,
    gradient: Floats,
    hessian: Floats,
    bounds: Floats,
    n_linear: int,
    damping: float,
    factor: Floats,
    trial: Floats,
) -> float:
    """Fill ``trial`` with the next parameters, and return how far the loss should fall.

    Only the Hessian's lower half is read. ``factor`` is room for its Cholesky factor.
    """
    n_parameters = len(parameters)
    step = trial  # The step is worked out in place.
    expected_gain = 0.0

    # Factorise the damped Hessian row by row, and substitute forward.
    for a in range(n_parameters):
        stiffness = damping * hessian[a, a] + 1e-9
        if a >= n_linear:
            first = a - (a - n_linear) % 2
            stiffness += damping * _KNOT_INERTIA / (parameters[first + 1] - parameters[first]) ** 2
        if gradient[a] > 0:
            is_blocked = parameters[a] <= bounds[a, LOWER]
        else:
            is_blocked = parameters[a] >= bounds[a, UPPER]
        if is_blocked:
            stiffness = _HELD
        pull = -gradient[a]
        for b in range(a + 1):
            rest = hessian[a, b]
            for c in range(b):
                rest -= factor[a, c] * factor[b, c]
            if b < a:
                factor[a, b] = rest / factor[b, b]
                pull -= factor[a, b] * step[b]
            else:
                factor[a, a] = np.sqrt(abs(rest) + stiffness)
        step[a] = pull / factor[a, a]
        expected_gain += step[a] * step[a] / 2

    # Substitute backward.
    for a in range(n_parameters - 1, -1, -1):
        step[a] /= factor[a, a]
        for b in range(a):
            step[b] -= factor[a, b] * step[a]
    for a in range(n_parameters):
        trial[a] = min(max(parameters[a] + step[a], bounds[a, LOWER]), bounds[a, UPPER])

    # Shorten the step of any ramp that would narrow too fast, or turn round.
    for first in range(n_linear, n_parameters, 2):
        width = parameters[first + 1] - parameters[first]
        kept = (trial[first + 1] - trial[first]) / width
        least = min(max(_NARROWING, _NARROWEST / abs(width)), 1.0)
        if kept < least:
            for a in range(first, first + 2):
                trial[a] = parameters[a] + (trial[a] - parameters[a]) * (1 - least) / (1 - kept)
    return expected_gain
