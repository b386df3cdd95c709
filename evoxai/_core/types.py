"""Type aliases."""

from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

Floats: TypeAlias = NDArray[np.floating[Any]]
Integers: TypeAlias = NDArray[np.integer[Any]]
Booleans: TypeAlias = NDArray[np.bool_]
Labels: TypeAlias = NDArray[Any]
Table: TypeAlias = pd.DataFrame | ArrayLike
Scalar: TypeAlias = str | int | float | bool
Seed: TypeAlias = int | np.random.RandomState | np.random.Generator | None
ClassWeight: TypeAlias = dict[Scalar, float] | str | None
