"""From the text of rules back to a model."""

from evoxai.rules._model import hide_quoted
from evoxai.rules._parsing._rule_base import KEYWORD, read_rule_base
from evoxai.rules._parsing._scorecard import is_card, read_card
from evoxai.rules._parsing._syntax import NumberedText, numbered_lines
from evoxai.rules._parsing._terms import Definitions, read_definition
from evoxai.rules._rule_base import RuleBase
from evoxai.rules._scorecard import Scorecard
from evoxai.rules._text import FIXED_SENTENCES


def parse(text: str) -> RuleBase | Scorecard:
    r"""Read rules from text: what ``str(rules)`` printed, or what a person typed.

    Parameters
    ----------
    text : str
        Rules of the form ``IF condition AND condition THEN class``, and last ``ELSE class``.
        A text that opens with ``Start with`` is a scorecard.

    Returns
    -------
    RuleBase or Scorecard
        It predicts as the printed rules do. A rule base's probabilities are 0 and 1.

    Raises
    ------
    ValueError
        For a mistake, with its line number.

    Examples
    --------
    >>> import pandas as pd
    >>> rules = parse("IF age > 65 AND smoker is yes THEN refer\nELSE discharge")
    >>> rules.predict(pd.DataFrame({"age": [70, 40], "smoker": "yes"})).tolist()
    ['refer', 'discharge']
    """
    if not isinstance(text, str):
        raise TypeError(f"parse takes the text of the rules, not {type(text).__name__}.")
    lines, definitions = _set_definitions_apart(text)
    if is_card(lines):
        return read_card(lines, definitions)
    return read_rule_base(lines, definitions)


def _set_definitions_apart(whole_text: str) -> tuple[list[NumberedText], Definitions]:
    """Return the lines that state the rules, and the terms that other lines define."""
    lines = []
    definitions: Definitions = {}
    for line, text in numbered_lines(whole_text):
        if text in FIXED_SENTENCES:
            continue
        defined = {}
        if not KEYWORD.search(hide_quoted(text)):
            defined = read_definition(text, line)
        if defined:
            definitions.update(defined)
        else:
            lines.append(NumberedText(line, text))
    return lines, definitions
