"""Calling plain Python functions of lanes from kernels."""

from collections.abc import Callable, Sequence
from typing import Any, cast

from numba.extending import register_jitable

from evoxai.network._lanes._type import Function

_FREE_ORDER = {"contract", "reassoc", "nsz"}  # so that sums over weights vectorise


def in_kernels(function: Function) -> Function:
    """Let kernels call a function. Called from Python, it stays the NumPy code that it is."""
    register = register_jitable(
        forceinline=True, _nrt=False, error_model="numpy", fastmath=_FREE_ORDER
    )
    return cast(Function, register(function))


def by_number(functions: Sequence[Callable[..., Any]], first: int = 0) -> Callable[..., Any]:
    """Return ``call(number, *arguments)``, which runs ``functions[number]``, also in a kernel.

    Numba cannot index a list of functions, so this builds a chain of ``if`` statements.
    """
    function = in_kernels(functions[first])
    if first == len(functions) - 1:
        return in_kernels(lambda _number, *arguments: function(*arguments))
    call_later = by_number(functions, first + 1)

    def call(number: int, *arguments: Any) -> Any:
        if number == first:
            return function(*arguments)
        return call_later(number, *arguments)

    return in_kernels(call)
