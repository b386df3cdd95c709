"""Labels as positions among the classes, on which counting is fast."""

from typing import Any

import numpy as np
import pandas as pd

from evoxai._core.types import Floats, Labels
from evoxai._tables import UNSEEN, Column, plain


class LabelCodes:
    """Gives each label its position in ``classes``. A label that is not there yet is appended.

    As among categories, 1, 1.0, "1" and ``True`` are one label.
    """

    def __init__(self, classes: Labels) -> None:
        self.classes: list[Any] = classes.tolist()

    def find(self, label: Any) -> int | None:
        """Return a label's position, if it has one."""
        code = Column("", tuple(map(plain, self.classes))).code(label)
        if code == UNSEEN:
            return None
        return int(code)

    def encode(self, labels: Any) -> Floats:
        """Return the labels' positions; NaN for a missing one."""
        positions, distinct = pd.factorize(labels)
        codes = []
        for label in distinct.tolist():
            if self.find(label) is None:
                self.classes.append(label)
            codes.append(self.find(label))
        return np.array([*codes, np.nan], dtype=float)[positions]  # A missing one is at -1.
