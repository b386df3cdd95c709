"""What a user says about a file. A model remembers it, to read later files the same way."""

from collections.abc import Collection
from dataclasses import asdict, dataclass
from typing import Literal, Self

from evoxai._core.records import Record, require, typed


@dataclass(frozen=True)
class FileOptions:
    """How to read a file; ``None`` leaves it to the file.

    Attributes
    ----------
    missing : collection of str
        Further words and codes that mark a missing value.
    cleans : bool
        Whether categories such as NA are missing values, and slips of spelling are merged.
    """

    separator: str | None = None
    decimal: Literal[".", ","] | None = None
    encoding: str | None = None
    sheet: str | None = None
    missing: Collection[str] = ()
    has_header: bool = True
    cleans: bool = True

    def to_record(self) -> Record:
        """Return the stored form."""
        return asdict(self)

    @classmethod
    def from_record(cls, record: Record) -> Self:
        """Read the stored form."""
        decimal = record.get("decimal")
        require(decimal in (None, ".", ","), f"{decimal!r} is no decimal mark")
        return cls(
            separator=typed(record.get("separator"), str, type(None)),
            decimal=decimal,
            encoding=typed(record.get("encoding"), str, type(None)),
            sheet=typed(record.get("sheet"), str, type(None)),
            missing=tuple(typed(word, str) for word in record.get("missing", ())),
            has_header=typed(record.get("has_header", True), bool),
            cleans=typed(record.get("cleans", True), bool),
        )
