"""The rows to which two rule sets give different answers."""

from typing import Any

import numpy as np
import pandas as pd

from evoxai._core.types import Floats
from evoxai.rules._evidence import LabelCodes

_ROUNDING = 1e-9  # Two cards may add the same points in another order.


def find_changes(
    older: Any, older_values: Floats, rules: Any, values: Floats, index: pd.Index
) -> pd.DataFrame:
    """Tabulate each changed row's two answers, and the rule that leads to each."""
    before = older.answers(older_values)
    after = rules.answers(values)
    if rules.task.is_regression:
        is_changed = ~np.isclose(before, after, rtol=_ROUNDING, atol=0)
    else:
        codes = LabelCodes(rules.classes)
        is_changed = codes.encode(before) != codes.encode(after)
    columns = {
        "before": before[is_changed],
        "after": after[is_changed],
        "rule_before": older.leading_rules(older_values[:, is_changed]),
        "rule_after": rules.leading_rules(values[:, is_changed]),
    }
    return pd.DataFrame(columns, index[is_changed])
