"""One damped Newton step within bounds, compiled."""

import numpy as np

from evoxai._core.jit import kernel
from evoxai._core.types import Floats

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
    n, expected = len(parameters), 0.0
    for a in range(n):
        stiffness = damping * hessian[a, a] + 1e-9
        if a >= n_linear:
            first = a - (a - n_linear) % 2
            stiffness += damping * _KNOT_INERTIA / (parameters[first + 1] - parameters[first]) ** 2
        if parameters[a] <= bounds[a, 0] if gradient[a] > 0 else parameters[a] >= bounds[a, 1]:
            stiffness = _HELD
        pull = -gradient[a]
        for b in range(a + 1):
            rest = hessian[a, b]
            for c in range(b):
                rest -= factor[a, c] * factor[b, c]
            if b < a:
                factor[a, b] = rest / factor[b, b]
                pull -= factor[a, b] * trial[b]
            else:
                factor[a, a] = np.sqrt(abs(rest) + stiffness)
        trial[a] = pull / factor[a, a]
        expected += trial[a] * trial[a] / 2
    for a in range(n - 1, -1, -1):
        trial[a] /= factor[a, a]
        for b in range(a):
            trial[b] -= factor[a, b] * trial[a]
    for a in range(n):
        trial[a] = min(max(parameters[a] + trial[a], bounds[a, 0]), bounds[a, 1])
    for first in range(n_linear, n, 2):
        width = parameters[first + 1] - parameters[first]
        kept = (trial[first + 1] - trial[first]) / width
        least = min(max(_NARROWING, _NARROWEST / abs(width)), 1.0)
        if kept < least:
            for a in range(first, first + 2):
                trial[a] = parameters[a] + (trial[a] - parameters[a]) * (1 - least) / (1 - kept)
    return expected
