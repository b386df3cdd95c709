"""The report: one HTML page that needs no other file and no network."""

import base64
from collections.abc import Iterable, Sequence

import jinja2
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from evoxai._core.environment import versions
from evoxai._core.types import Table
from evoxai.report._figures import Picture, rule_pictures, search_pictures
from evoxai.report._scores import Scores
from evoxai.rules import Scorecard
from evoxai.rules._estimator import RuleEstimator
from evoxai.tables._frames import as_frame

_MAX_DISAGREEMENTS = 20


def render_report(
    model: RuleEstimator,
    X: Table,
    y: ArrayLike | None = None,
    *,
    title: str = "Rules",
    notes: Sequence[str] = (),
) -> str:
    """Return a self-contained page: rules, evidence, scores, plots, seed and versions.

    Parameters
    ----------
    model : SurrogateClassifier, FuzzyRuleClassifier or MDTClassifier
        Fitted.
    X : DataFrame or array-like
        Held-out rows.
    y : array-like, optional
        Their true classes, for the accuracies.
    title : str, default="Rules"
    notes : sequence of str
        Remarks on the data, shown at the end.

    Returns
    -------
    str
    """
    check_is_fitted(model)
    return render_page(model, X, Scores.measure(model, X, y), title, notes)


def render_page(
    model: RuleEstimator, X: Table, scores: Scores, title: str, notes: Sequence[str]
) -> str:
    """Fill the page with scores that are already measured."""
    rules = model.rules_
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("evoxai.report", "."),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.filters["percent"] = lambda share: "" if pd.isna(share) else f"{share:.1%}"
    return environment.get_template("page.html").render(
        title=title,
        rules=rules,
        is_card=isinstance(rules, Scorecard),
        scores=scores,
        disagreements=scores.evidence.disagreements.head(_MAX_DISAGREEMENTS),
        n_rows=len(as_frame(X)),
        rule_pictures=_embed(rule_pictures(model, X)),
        search_pictures=_embed(search_pictures(model)),
        notes=notes,
        run={"Seed": model.random_state, "Search": model.stop_reason_, **versions()},
    )


def _embed(pictures: Iterable[Picture]) -> list[tuple[str, str, bool]]:
    return [
        (picture.caption, base64.b64encode(picture.render("svg")).decode(), picture.size[0] > 6.5)
        for picture in pictures
    ]
