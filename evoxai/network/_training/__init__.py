"""Training the weights of one network, in compiled code."""

from evoxai.network._training._objective import Objective, block_rows, wire
from evoxai.network._training._passes import RowBlocks, Wiring
from evoxai.network._training._weight_search import WeightSearch, WeightSettings

__all__ = [
    "Objective",
    "RowBlocks",
    "WeightSearch",
    "WeightSettings",
    "Wiring",
    "block_rows",
    "wire",
]
