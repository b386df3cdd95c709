"""From the text of rules back to a model."""

from evoxai.rules._model import hide_quoted
from evoxai.rules._parsing._event import WrittenEvent, read_event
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
    lines, definitions, event = _sort_lines(text)
    model: RuleBase | Scorecard
    if is_card(lines):
        model = read_card(lines, definitions)
    else:
        model = read_rule_base(lines, definitions, event)
    if event is None:
        return model
    return model.with_event(event.among(model.classes), event.threshold)


def _sort_lines(whole_text: str) -> tuple[list[NumberedText], Definitions, WrittenEvent | None]:
    """Return the lines that state the rules, and the terms and the event that others define."""
    lines = []
    definitions: Definitions = {}
    event = None
    for line, text in numbered_lines(whole_text):
        if text in FIXED_SENTENCES:
            continue
        if KEYWORD.search(hide_quoted(text)):
            lines.append(NumberedText(line, text))
        elif read_event(text, line):
            event = read_event(text, line)
        elif read_definition(text, line):
            definitions.update(read_definition(text, line))
        else:
            lines.append(NumberedText(line, text))
    return lines, definitions, event
