"""How closely answers match their targets, with 95% confidence intervals."""

import numpy as np
import pandas as pd
import scipy

from evoxai._core.types import Booleans, Floats, Labels

_NORMAL_95 = 1.96


def fidelity_by_class(agrees: Booleans, targets: Labels) -> pd.DataFrame:
    """Tabulate the agreement on the rows of each target class."""
    rows = []
    for label, hits in pd.Series(agrees).groupby(targets):
        low, high = wilson_interval(hits.to_numpy())
        rows.append((label, len(hits), hits.mean(), low, high))
    columns = ["class", "rows", "fidelity", "low", "high"]
    return pd.DataFrame(rows, columns=columns).set_index("class")


def commonest_share(by_class: pd.DataFrame) -> float:
    """Return the score of always giving the commonest class of a ``fidelity_by_class`` table."""
    return float(by_class["rows"].max() / by_class["rows"].sum())


def wilson_interval(hits: Booleans) -> tuple[float, float]:
    """Return the score interval of a share (Wilson, 1927)."""
    test = scipy.stats.binomtest(int(hits.sum()), len(hits))
    low, high = test.proportion_ci(method="wilson")
    return float(low), float(high)


def r2_interval(errors: Floats, targets: Floats) -> tuple[float, float]:
    """Return the interval of R², by the delta method on the log of the unexplained share."""
    unexplained = errors**2
    variation = (targets - targets.mean()) ** 2
    if not unexplained.any():
        return 1.0, 1.0
    if not variation.any():
        return np.nan, np.nan
    influence = unexplained / unexplained.mean() - variation / variation.mean()
    margin = _NORMAL_95 * np.std(influence) / len(errors) ** 0.5
    low, high = 1 - unexplained.mean() / variation.mean() * np.exp([margin, -margin])
    return float(low), float(high)
