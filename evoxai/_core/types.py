"""Type aliases."""

from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

Floats: TypeAlias = NDArray[np.floating[Any]]
Integers: TypeAlias = NDArray[np.integer[Any]]
Booleans: TypeAlias = NDArray[np.bool_]
# Numba compiles a kernel again for each constant passed to it, unless the constant has such a type.
Flag: TypeAlias = bool | np.bool_
Whole: TypeAlias = int | np.int64
Labels: TypeAlias = NDArray[Any]
Table: TypeAlias = pd.DataFrame | ArrayLike
Scalar: TypeAlias = str | int | float | bool
Seed: TypeAlias = int | np.random.RandomState | np.random.Generator | None
ClassWeight: TypeAlias = dict[Scalar, float] | str | None
