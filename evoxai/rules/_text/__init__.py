"""Rules in words: as text, as a DataFrame, as HTML and as LaTeX."""

from evoxai.rules._model import briefly, percent
from evoxai.rules._text._phrases import format_numbers, phrase_cells
from evoxai.rules._text._printed import FIXED_SENTENCES, PrintedRule
from evoxai.rules._text._rule_base_text import RuleBaseText
from evoxai.rules._text._scorecard_text import ScorecardText

__all__ = [
    "FIXED_SENTENCES",
    "PrintedRule",
    "RuleBaseText",
    "ScorecardText",
    "briefly",
    "format_numbers",
    "percent",
    "phrase_cells",
]
