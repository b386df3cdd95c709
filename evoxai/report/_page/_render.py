"""The report: one HTML page that needs no other file and no network."""

import base64
from collections.abc import Iterable, Sequence
from typing import Any

from numpy.typing import ArrayLike

from evoxai._core.environment import versions
from evoxai._core.types import Table
from evoxai.report._html import render_template
from evoxai.report._page._calculator import calculator_data
from evoxai.report._page._figures import Picture, rule_pictures, search_pictures
from evoxai.report._page._rule_table import rule_table
from evoxai.report._page._samples import disagreements, examples
from evoxai.report._verdict import Scores

_MOST_TOTALS = 28  # as many as fit on two lines
_WIDEST_IN_A_COLUMN = 6  # inches


def render_report(
    model: Any,
    X: Table,
    y: ArrayLike | None = None,
    *,
    title: str = "Rules",
    notes: Sequence[str] = (),
) -> str:
    """Return one offline page: the verdict, the rules with their evidence, and a calculator.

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
    on_the_search = []
    if model is not rules:
        run = {"Seed": model.random_state, "Search": model.stop_reason_, **run}
        on_the_search = _embed(search_pictures(model))
    values = rules.schema.encode(X, rules.used)
    usual, differing = examples(scores, X, values), disagreements(scores, X, values)
    return render_template(
        "page.html",
        title=title,
        scores=scores,
        table=rule_table(scores, values),
        risks=_risks(rules),
        terms=[] if rules.adds_points else rules.fuzzy_terms,
        examples=usual,
        disagreements=differing,
        calculator=calculator_data(rules, usual + differing),
        rule_pictures=_embed(rule_pictures(model, X)),
        search_pictures=on_the_search,
        notes=notes,
        run=run,
    )


def _risks(rules: Any) -> list[list[float]]:
    """Pair totals with their probabilities, for a card of two classes."""
    if not (rules.has_risk_table and rules.rules):
        return []
    return rules.risks(_MOST_TOTALS).to_numpy().tolist()


def _embed(pictures: Iterable[Picture]) -> list[tuple[str, str, bool]]:
    return [
        (p.caption, base64.b64encode(p.render("svg")).decode(), p.size[0] >= _WIDEST_IN_A_COLUMN)
        for p in pictures
    ]
