"""Reading cells of text as gaps, numbers and categories."""

import unicodedata
from functools import cached_property

import numpy as np
import pandas as pd

from evoxai.tables._files import FileOptions, Sheet

_GAPS = {"", "?", "na", "n/a", "nan", "null", "#n/a", "<na>"}
# These may be categories, so they are gaps only among numbers.
_GAPS_AMONG_NUMBERS = {"-", "--", "\N{EN DASH}", "\N{EM DASH}", ".", "none", "n.a.", "missing"}
_UNIT = "[$€£¥%]"
_GROUP_SPACE = "[ '\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{RIGHT SINGLE QUOTATION MARK}]"


def _number_pattern(decimal: str, group: str) -> str:
    whole = rf"(?:[1-9]\d{{0,2}}(?:(?:[{group}]|{_GROUP_SPACE})\d{{3}})+|\d+)"
    return rf"[-+]?(?:{whole}(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:[eE][-+]?\d+)?"


_PATTERNS = {".": _number_pattern(".", ","), ",": _number_pattern(",", ".")}


def category_key(word: str) -> str:
    """Reduce a category to what stays the same when people retype it."""
    return " ".join(unicodedata.normalize("NFKC", word).casefold().split()).removesuffix(".")


class CellReader:
    """Converts the columns of one sheet."""

    def __init__(self, sheet: Sheet, options: FileOptions) -> None:
        self._sheet = sheet
        self._options = options
        self._gaps = _GAPS | {word.strip().lower() for word in options.missing}

    def is_text(self, name: str) -> bool:
        """Tell whether a column still has to be parsed, unlike a typed one from Parquet."""
        return pd.api.types.infer_dtype(self._sheet.cells[name]) == "string"

    def text(self, name: str) -> pd.Series:
        """Return a column as trimmed text, with its gaps marked."""
        cells = self._sheet.cells[name].astype("string[pyarrow]").str.strip()
        return cells.mask(cells.str.lower().isin(self._gaps))

    def looks_numeric(self, name: str) -> bool:
        """Tell numbers, even with a few stray words, from categories such as 2, 4 and "more"."""
        cells = self._number_text(name).dropna()
        fits = cells.str.fullmatch(f"(?:{_PATTERNS['.']}|{_PATTERNS[',']})")
        n_words = len(cells) - fits.sum()
        if not fits.any() or n_words > len(cells) / 2:
            return False
        return n_words <= max(1, len(cells) / 50) or cells[fits].nunique() > 10

    def numbers(self, name: str) -> pd.Series:
        """Return a column as numbers, or name the first cell that is not one."""
        if not self.is_text(name):
            return self._sheet.cells[name]
        cells = self._number_text(name)
        decimal = self._options.decimal or self._decimal_mark(name, cells.dropna())
        if (strays := ~cells.str.fullmatch(_PATTERNS[decimal]).fillna(True)).any():
            row = strays.idxmax()
            word = self.text(name)[row]
            raise ValueError(
                f"Column {name!r} holds numbers, but row {row} has {word!r}. Correct it, or add "
                f"--missing {word!r} if it marks a gap."
            )
        digits = cells.str.replace(rf"[^-+\deE{decimal}]", "", regex=True).str.replace(",", ".")
        return pd.Series(
            digits.astype("float64[pyarrow]").to_numpy(float, na_value=np.nan), cells.index
        )

    def categories(self, name: str) -> pd.Series:
        """Return a column as categories, each in its commonest spelling."""
        if not self.is_text(name):
            return self._sheet.cells[name]
        cells = self.text(name).astype(object)
        counts = cells.value_counts().sort_index().sort_values(ascending=False, kind="stable")
        usual: dict[str, str] = {}
        for word in counts.index:
            usual.setdefault(category_key(word), word)
        merged = {word: usual[category_key(word)] for word in counts.index}
        if rare := next((word for word in merged if merged[word] != word), None):
            self._sheet.notes.append(
                f"In {name!r}, spellings such as {rare!r} and {merged[rare]!r} were merged."
            )
        if set(usual) == {"true", "false"}:
            return cells.map({word: category_key(word) == "true" for word in merged})
        return cells.map(merged)

    def _number_text(self, name: str) -> pd.Series:
        cells = self.text(name).str.replace("\N{MINUS SIGN}", "-")
        cells = cells.mask(cells.str.lower().isin(_GAPS_AMONG_NUMBERS))
        # A unit is dropped only if every cell has it: beside 0.3, "12%" has no one meaning.
        if cells.str.contains(_UNIT).all():
            cells = cells.str.replace(_UNIT, "", regex=True).str.strip()
        return cells

    def _decimal_mark(self, name: str, cells: pd.Series) -> str:
        """Take the mark that the column proves, else the one that the file proves."""
        if mark := _proven_mark(cells):
            return mark
        doubtful = cells[cells.str.fullmatch(r"[-+]?\d+[.,]\d{3}")]
        if doubtful.empty:
            return "."
        if len(self._proven_marks) == 1:
            return next(iter(self._proven_marks))
        if self._sheet.point_is_decimal and not doubtful.str.contains(",").any():
            return "."
        raise ValueError(
            f"Row {doubtful.index[0]} of {name!r} has {doubtful.iloc[0]!r}, which could be a "
            "decimal or thousands. Add --decimal . or --decimal , to say which mark is decimal."
        )

    @cached_property
    def _proven_marks(self) -> set[str]:
        numeric = (n for n in self._sheet.cells if self.is_text(n) and self.looks_numeric(n))
        marks = (_proven_mark(self._number_text(name).dropna()) for name in numeric)
        return {mark for mark in marks if mark}


def _proven_mark(cells: pd.Series) -> str | None:
    """Return the decimal mark under which more of the cells are numbers."""
    points, commas = (cells.str.fullmatch(_PATTERNS[mark]).sum() for mark in ".,")
    return None if points == commas else "." if points > commas else ","
