"""What a user says about a file. A model remembers it, to read later files the same way."""

from collections.abc import Collection
from dataclasses import dataclass, replace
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
    remembered : FileOptions, optional
        How a model's training file was read. It settles what a later file leaves open.
    """

    separator: str | None = None
    decimal: Literal[".", ","] | None = None
    encoding: str | None = None
    sheet: str | None = None
    missing: Collection[str] = ()
    has_header: bool = True
    cleans: bool = True
    remembered: "FileOptions | None" = None

    @property
    def usual(self) -> "FileOptions":
        """What is remembered; the defaults if nothing is."""
        return self.remembered or FileOptions()

    def remembering(self, earlier: "FileOptions") -> Self:
        """Add the options that an earlier file was read with."""
        return replace(
            self,
            missing=tuple(dict.fromkeys([*earlier.missing, *self.missing])),
            cleans=self.cleans and earlier.cleans,
            remembered=earlier,
        )

    def to_record(self) -> Record:
        """Return the stored form."""
        return {
            "separator": self.separator,
            "decimal": self.decimal,
            "encoding": self.encoding,
            "sheet": self.sheet,
            "missing": tuple(self.missing),
            "has_header": self.has_header,
            "cleans": self.cleans,
        }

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
