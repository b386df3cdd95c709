"""What a fitted model remembers of its training table."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from evoxai._core.types import Table
from evoxai._tables import name_of
from evoxai.surrogate._categories import Categories


class TrainedInputs:
    """The columns of a model that follows scikit-learn's conventions, or of a function.

    Attributes
    ----------
    names : list of str
        In the order of training; empty if they are not known.
    width : int, optional
        The number of columns.
    category_positions : sequence of int
        The columns that the model says it takes as categories.
    is_booster : bool
        Whether it is a boosting library's. Those may read columns by position without a check, and
        get a pandas frame, whatever the user's table is.
    gives_risk : bool
        Whether ``predict`` returns the probability of the second of two classes.
    """

    category_positions: Sequence[int] = ()
    is_booster = False
    gives_risk = False

    def __init__(self, model: Any) -> None:
        self.names = [str(name) for name in getattr(model, "feature_names_in_", ())]
        self.width: int | None = getattr(model, "n_features_in_", None)

    def stored_name(self, name: object) -> str:
        """Return a column's name as the model would have kept it."""
        return name_of(name)

    def categories(self, frame: pd.DataFrame) -> Categories:
        """Find the columns of categories in a table whose columns are in the trained order."""
        return {}

    def prepare(self, rows: pd.DataFrame, categories: Categories) -> pd.DataFrame:
        """Give such a table the dtypes that the model was trained on."""
        return rows

    def wrap(self, table: Table, method: str) -> Any:
        """Return a table as the argument of one of the model's methods."""
        return table
