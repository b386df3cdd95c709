"""A model as expressions of a row's cells: all that an export needs to know of it."""

from collections.abc import Iterable

from evoxai._core.records import Record
from evoxai._model import Model
from evoxai._tables import plain
from evoxai.rules._model.expression import Expression, Reference


class Formula:
    """Steps that are worked out in order, and outputs that follow from them.

    A step is a list of expressions, such as one for each rule. Later expressions refer to its
    values, so that nothing is worked out twice. One output is the ``prediction``.
    """

    def __init__(self, model: Model) -> None:
        self.schema = model.schema
        self.used = model.used
        self.classes = [plain(label) for label in model.classes.tolist()]
        self.steps: dict[str, tuple[Expression, ...]] = {}
        self.outputs: dict[str, Expression] = {}

    def add_step(self, name: str, expressions: Iterable[Expression]) -> tuple[Reference, ...]:
        """Add a step, and return a reference to each of its values."""
        self.steps[name] = tuple(expressions)
        return self.references(name)

    def references(self, step: str) -> tuple[Reference, ...]:
        """Return a reference to each value of a step."""
        return tuple(Reference(step, position) for position in range(len(self.steps[step])))

    def resolve(self, expression: Expression) -> Expression:
        """Return what a reference stands for, and any other expression as it is."""
        if isinstance(expression, Reference):
            return self.steps[expression.step][expression.position]
        return expression

    def to_json(self) -> Record:
        """Return ``steps`` and ``outputs`` as plain values."""
        steps = {}
        for name, expressions in self.steps.items():
            steps[name] = [expression.to_json() for expression in expressions]
        outputs = {name: expression.to_json() for name, expression in self.outputs.items()}
        return {"steps": steps, "outputs": outputs}
