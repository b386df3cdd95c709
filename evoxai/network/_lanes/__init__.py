"""Arithmetic on a block of rows at once, in the processor's vector registers.

``Lanes`` is one number for each row of a block. Code that uses it reads as NumPy code does, and in
plain Python it is NumPy code, of any length and precision. In a kernel it is ``WIDTH`` float32
numbers that stay in registers. A loop over arrays would load and store a neuron's sum for each
connection, and run at half the speed.
"""

from evoxai.network._lanes._functions import (
    exp,
    indicator,
    log,
    logistic,
    maximum,
    minimum,
    step,
    tanh,
)
from evoxai.network._lanes._memory import add_up, filled, load, store
from evoxai.network._lanes._type import WIDTH, Lanes

__all__ = [
    "WIDTH",
    "Lanes",
    "add_up",
    "exp",
    "filled",
    "indicator",
    "load",
    "log",
    "logistic",
    "maximum",
    "minimum",
    "step",
    "store",
    "tanh",
]
