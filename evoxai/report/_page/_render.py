"""The report: one HTML page that needs no other file and no network."""

from collections.abc import Sequence
from typing import Any

from numpy.typing import ArrayLike

from evoxai._core.environment import versions
from evoxai._core.types import Table
from evoxai.report._html import names_in, render_template
from evoxai.report._page._calculator import calculator_data
from evoxai.report._page._figures import rule_pictures, search_pictures
from evoxai.report._page._headline import headline
from evoxai.report._page._rule_table import rule_table
from evoxai.report._page._samples import disagreements, examples
from evoxai.report._verdict import Scores

_MOST_TOTALS = 28  # as many as fit on two lines


def render_report(
    model: Any,
    X: Table,
    y: ArrayLike | None = None,
    *,
    title: str = "Rules",
    notes: Sequence[str] = (),
) -> str:
    """Return one offline page: the rules, how far to trust them, and a calculator.

    The page holds up to 15 rows of ``X``: their names, answers and the cells that the rules use.

    Parameters
    ----------
    model : estimator, RuleBase or Scorecard
        Any fitted estimator that has ``rules_``, or rules alone, such as written or edited ones.
    X : DataFrame or array-like
        Held-out rows.
    y : array-like, optional
        Their true classes or numbers. Rules that imitate no model need them.
    title : str, default="Rules"
    notes : sequence of str
        Remarks on the data, shown at the end.

    Returns
    -------
    str
    """
    return render_page(model, X, Scores.measure(model, X, y), title, notes)


def render_page(model: Any, X: Table, scores: Scores, title: str, notes: Sequence[str]) -> str:
    """Fill the page with scores that are already measured."""
    rules = scores.rules
    run = versions()
    appendix = []
    is_estimator = model is not rules
    if is_estimator:
        run = {"Seed": model.random_state, "Search": model.stop_reason_, **run}
        appendix = list(search_pictures(model))
    values = rules.schema.encode(X, rules.used)
    usual = examples(scores, X, values)
    differing = disagreements(scores, X, values)
    return render_template(
        "page.html",
        names_in(rules),
        title=title,
        headline=headline(scores),
        scores=scores,
        table=rule_table(scores, values),
        risks=_risks(rules),
        examples=usual,
        disagreements=differing,
        calculator=calculator_data(rules, usual + differing),
        rule_pictures=list(rule_pictures(model, X)),
        search_pictures=appendix,
        notes=notes,
        run=run,
    )


def _risks(rules: Any) -> list[list[float]]:
    """Pair totals with their probabilities, for a card of two classes."""
    if not (rules.has_risk_table and rules.rules):
        return []
    return rules.risks(_MOST_TOTALS).to_numpy().tolist()
