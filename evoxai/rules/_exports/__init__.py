"""Rules as SQL, Python and FuzzyLite."""

from evoxai.rules._exports._fll import fll_source
from evoxai.rules._exports._python import card_python_source, python_source
from evoxai.rules._exports._writes_sql import WritesSql

__all__ = ["WritesSql", "card_python_source", "fll_source", "python_source"]
