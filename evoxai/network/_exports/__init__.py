"""A network as equations, as Python and as ONNX."""

from evoxai.network._exports._equations import format_equations
from evoxai.network._exports._python import format_python

__all__ = ["format_equations", "format_python"]
