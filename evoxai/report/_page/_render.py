"""The report: one HTML page that needs no other file and no network."""

import base64
from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any

import jinja2
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from evoxai._core.environment import versions
from evoxai._core.types import Table
from evoxai._learning import RuleEstimator
from evoxai.report._page._calculator import calculator_data
from evoxai.report._page._figures import Picture, rule_pictures, search_pictures
from evoxai.report._page._rule_table import rule_table
from evoxai.report._page._samples import disagreements, examples
from evoxai.report._verdict import Scores, three_digits
from evoxai.rules import Scorecard
from evoxai.rules._model import count_noun
from evoxai.rules._text import percent
from evoxai.rules._text.card_text import risk_table

_MOST_TOTALS = 28  # as many as fit on two lines
_WIDEST_IN_A_COLUMN = 6  # inches


def render_report(
    model: RuleEstimator,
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
    model : estimator
        Any fitted one that has ``rules_``.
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
    check_is_fitted(model)
    if not isinstance(model, RuleEstimator):
        raise TypeError(f"{type(model).__name__} has no rules to report. Call explain on it first.")
    return render_page(model, X, Scores.measure(model, X, y), title, notes)


def render_page(
    model: RuleEstimator, X: Table, scores: Scores, title: str, notes: Sequence[str]
) -> str:
    """Fill the page with scores that are already measured."""
    rules = model.rules_
    values = rules.schema.encode(X, rules.used)
    usual, differing = examples(scores, X, values), disagreements(scores, X, values)
    return _template().render(
        title=title,
        scores=scores,
        table=rule_table(scores, values),
        risks=_risks(rules),
        terms=[] if isinstance(rules, Scorecard) else rules.fuzzy_terms,
        examples=usual,
        disagreements=differing,
        calculator=calculator_data(rules, usual + differing),
        rule_pictures=_embed(rule_pictures(model, X)),
        search_pictures=_embed(search_pictures(model)),
        notes=notes,
        run={"Seed": model.random_state, "Search": model.stop_reason_, **versions()},
    )


@cache
def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("evoxai.report._page", "."),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.filters |= {
        "percent": "{:.1%}".format,
        "chance": percent,
        "three_digits": three_digits,
        "count": count_noun,
    }
    environment.policies["json.dumps_kwargs"] = {"default": lambda number: number.item()}
    return environment.get_template("templates/page.html")


def _risks(rules: Any) -> list[list[float]]:
    """Pair totals with their probabilities, for a card of two classes."""
    has_risks = isinstance(rules, Scorecard) and rules.task.is_binary and rules.rules
    return risk_table(rules, _MOST_TOTALS).to_numpy().tolist() if has_risks else []


def _embed(pictures: Iterable[Picture]) -> list[tuple[str, str, bool]]:
    return [
        (p.caption, base64.b64encode(p.render("svg")).decode(), p.size[0] >= _WIDEST_IN_A_COLUMN)
        for p in pictures
    ]
