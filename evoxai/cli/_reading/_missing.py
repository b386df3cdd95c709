"""The words and codes that mark a missing value."""

import pandas as pd
import pyarrow as pa

from evoxai._tables import FileOptions

SPREADSHEET_ERRORS = {"#div/0!", "#name?", "#null!", "#num!", "#ref!", "#value!"}
_USUAL = {"?", "na", "n/a", "nan", "null", "#n/a", "<na>", "<null>"} | SPREADSHEET_ERRORS
# These may be categories, so they mark a missing value only among numbers.
_AMONG_NUMBERS = {"-", "--", "\N{EN DASH}", "\N{EM DASH}", ".", "none", "n.a.", "missing"}


class MissingMarkers:
    """The markers, in lower case: those that the user names, and all for each type of column."""

    def __init__(self, options: FileOptions) -> None:
        self.named = {word.strip().lower() for word in options.missing}
        self.named_numbers = pd.to_numeric(pd.Series([*self.named]), "coerce").dropna().tolist()
        always = {""} | self.named
        self.among_numbers = pa.array(always | _USUAL | _AMONG_NUMBERS)
        self.among_categories = pa.array(always)
        if options.cleans:
            self.among_categories = pa.array(always | _USUAL)
