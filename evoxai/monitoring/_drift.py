"""New rows beside the training rows: by column, by answer and by rule."""

from typing import Any

import numpy as np
import pandas as pd

from evoxai._core.types import Floats, Labels, Table
from evoxai._tables import as_frame
from evoxai.rules._evidence import LabelCodes, rule_figures


def column_drift(rules: Any, X: Table, used_values: Floats) -> pd.DataFrame:
    """Tabulate each column that has a training histogram and is in ``X``, the most moved first."""
    schema = rules.schema
    used = set(rules.used)
    frame = as_frame(X)
    lines = {}
    for index, place in schema.locate(X, schema.present(X)).items():
        name = schema.columns[index].name
        profile = schema.profile(name)
        if profile is None:
            continue
        cells = used_values[index]
        if index not in used:
            cells = schema.columns[index].encode(frame.iloc[:, place])
        missing_now = float(np.isnan(cells).mean())
        lines[name] = (profile.stability_index(cells), profile.missing, missing_now, index in used)
    columns = {"psi": float, "missing_then": float, "missing_now": float, "in_rules": bool}
    table = pd.DataFrame(lines.values(), pd.Index(lines, name="column"), list(columns))
    return table.astype(columns).sort_values("psi", ascending=False, kind="stable")


def answer_drift(rules: Any, answers: Labels) -> float:
    """Return the stability index of the answers; NaN if the training ones are not known."""
    if rules.training is None:
        return np.nan
    if rules.task.is_classification:
        answers = LabelCodes(rules.classes).encode(answers)
    return rules.training.answers.stability_index(answers)


def rules_then_and_now(rules: Any, values: Floats, targets: Floats) -> pd.DataFrame:
    """Tabulate each rule's share of the rows, and its precision or its rows' mean target."""
    shares, precisions = rule_figures(rules.claims(values), targets, np.ones(len(targets)))
    measure = "mean_target" if rules.task.is_regression else "precision"
    # A card's last lines are its starting points, which claim nothing.
    table = rules.to_frame().drop(columns="n_conditions").head(len(shares)).copy()
    table["share_then"] = np.nan
    table["share_now"] = shares
    table[f"{measure}_then"] = np.nan
    table[f"{measure}_now"] = precisions
    if rules.training is not None:
        table["share_then"] = np.array(rules.training.shares)
        table[f"{measure}_then"] = np.array(rules.training.precisions)
    return table
