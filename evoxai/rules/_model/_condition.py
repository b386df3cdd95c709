"""What every condition of a rule can answer. The defaults are those of a crisp one."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from typing import ClassVar

from evoxai._core.records import Record
from evoxai._core.types import Floats
from evoxai._tables import Column, Schema
from evoxai.rules._model._words import format_name
from evoxai.rules._model.expression import Expression, Indicator


@dataclass(frozen=True)
class Condition(ABC):
    """A test of the column at a position. It gives every cell a membership from 0 to 1."""

    column: int

    is_fuzzy: ClassVar[bool] = False
    is_numeric: ClassVar[bool] = False  # whether only a column of numbers can take it

    @abstractmethod
    def membership(self, cells: Floats) -> Floats:
        """Return how far the condition holds on each encoded cell."""

    @abstractmethod
    def expression(self) -> Expression:
        """Return the condition for exports: a truth if it is crisp, else a number."""

    @abstractmethod
    def describe(self, schema: Schema) -> str:
        """Return the condition as a rule prints it."""

    @abstractmethod
    def note_if_met(self, column: Column) -> str:
        """Return the remark on a cell that meets the condition; empty if the cell says it all."""

    @abstractmethod
    def note_if_failed(self, column: Column) -> str:
        """Return the remark on a cell that fails the condition."""

    @abstractmethod
    def to_record(self, schema: Schema) -> Record:
        """Return the stored form."""

    def note_if_held(self, column: Column, cell: float, degree: float) -> str:
        """Return the remark on a cell whose membership, ``degree``, is above 0."""
        return self.note_if_met(column)

    def notes_if_partly_met(self) -> list[tuple[str, str]]:
        """Return, for each ramp, the words before and after the share to which a cell holds."""
        return []

    def describe_for_points(self, schema: Schema) -> str:
        """Return the condition as a scorecard prints it."""
        return self.describe(schema)

    def degree(self) -> Expression:
        """Return the membership for exports."""
        return Indicator(self.expression())

    def plain(self, schema: Schema | None = None) -> tuple["Condition", ...]:
        """Return the crisp conditions that a reader takes this one for.

        Given the schema, they compare a column of whole numbers with whole numbers, as printed.
        """
        return (self,)

    def implies(self, other: "Condition") -> bool:
        """Tell whether another condition surely holds wherever this one does."""
        return self == other

    def column_name(self, schema: Schema) -> str:
        """Return the column's name as a rule prints it."""
        return format_name(schema.columns[self.column].name)

    @property
    def short_name(self) -> str:
        """A numeric condition without its column, such as ``high`` or ``> 65``."""
        return ""

    @property
    def borders(self) -> tuple[float, ...]:
        """The numbers at which the membership starts or stops changing."""
        return ()

    @property
    def turning_values(self) -> tuple[float, ...]:
        """The numbers at which the membership is one half."""
        return ()

    @property
    def n_categories(self) -> int:
        """How many categories the condition names."""
        return 0


def borders_of(conditions: Iterable[Condition]) -> list[float]:
    """Return, in order, the numbers at which some of the conditions start or stop changing."""
    borders: set[float] = set()
    for condition in conditions:
        borders.update(condition.borders)
    return sorted(borders)
