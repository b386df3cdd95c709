"""When a fuzzy rule misleads: its line starts with IF, so it must be right when read alone."""

from evoxai._core.jit import inline

MISLEADING_COST = 4  # per row by which it falls short: more than the rule could gain on them
_LEAST_PRECISION = 0.55  # more often than not
_SHARE_OF_AGREEMENT = 0.7  # on a task so hard that all rules together are not


@inline
def least_precision(agreement: float) -> float:
    """Return how often a fuzzy rule must be right when read alone."""
    return min(_LEAST_PRECISION, _SHARE_OF_AGREEMENT * agreement)
