"""An invented table of loans, and written rules for it."""

import numpy as np
import pandas as pd

WRITTEN = "IF late > 2 THEN bad\nELSE IF debt > 7 THEN bad\nELSE good"


def loans(n_rows=1500, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "late": rng.poisson(1, n_rows),
            "debt": rng.gamma(2, 2, n_rows),
            "home": rng.choice(["own", "rent", "boat"], n_rows, p=[0.5, 0.4, 0.1]),
            "height": rng.normal(170, 10, n_rows),
        }
    )
    risk = X["late"] + 0.4 * X["debt"] + (X["home"] == "rent") + rng.logistic(size=n_rows)
    return X, pd.Series(np.where(risk > 4.2, "bad", "good"), name="risk")
