"""The tables of a check, in words."""

from collections.abc import Callable
from functools import partial
from typing import Any

import pandas as pd

from evoxai.report._verdict import TextTable, format_mean, format_share, three_decimals
from evoxai.rules._model import format_label, format_name

# The usual reading of the stability index in credit scoring (Siddiqi, 2006).
SOME_DRIFT = 0.1
LARGE_DRIFT = 0.25
_MOST_LINES = 20
_MOST_COLUMNS_NAMED = 5


def rule_table(model: Any, figures: pd.DataFrame) -> TextTable:
    """Set each rule beside its figures. A figure that is known for no rule is left out."""
    if model.adds_points:
        outcomes = [model.format_points(rule) for rule in model.rules]
    else:
        outcomes = [format_label(outcome) for outcome in model.outcomes]
    numbers = [str(number or "") for number in figures.index]
    cells = pd.DataFrame({"Rule": numbers, "If": figures["conditions"].tolist(), "Then": outcomes})
    for name, column in figures.filter(regex="_(then|now)$").dropna(axis=1, how="all").items():
        write = partial(format_mean, model) if name.startswith("mean") else format_share
        cells[name.replace("_", " ").capitalize()] = column.map(write).to_numpy()
    title = "Each rule" if model.training is None else "Each rule, in training and now"
    return TextTable(title, cells, _rule_key(model))


def _rule_key(model: Any) -> str:
    key = "A rule's share is of the rows that it decides, and its precision is on those."
    if model.task.is_regression:
        key = "A rule's share is of the rows that get at least half its points; the mean is theirs."
    elif model.adds_points:
        key = (
            "A rule's share is of the rows that get at least half its points. Its precision is how "
            "many of them have the class that those points favour."
        )
    if model.training is not None and not model.training.has_truth:
        return (
            f"{key} The fit saw no true targets, so the figure for then is against the imitated "
            "model: do not compare it with one against the truth."
        )
    return f"{key} It is measured against the true targets."


def drift_table(drift: pd.DataFrame, answer_drift: float) -> TextTable:
    """List the answers' stability index, then the columns that moved most."""
    lines = [("(the answers)", three_decimals(answer_drift), _reading(answer_drift), "", "", "")]
    for row in drift.head(_MOST_LINES).itertuples():
        missing = (format_share(row.missing_then), format_share(row.missing_now))
        in_rules = "yes" if row.in_rules else "no"
        index = three_decimals(row.psi)
        lines.append((format_name(row.Index), index, _reading(row.psi), in_rules, *missing))
    headings = ["Column", "PSI", "Drift", "In the rules", "Missing then", "Missing now"]
    key = (
        "The population stability index (PSI) compares these rows with the training rows. Below "
        f"{SOME_DRIFT} is usually taken as stable, and above {LARGE_DRIFT} as a large shift."
    )
    if len(drift) > _MOST_LINES:
        key += f" The other {len(drift) - _MOST_LINES:,} columns moved less."
    return TextTable("Drift since training", pd.DataFrame(lines, columns=headings), key)


def _reading(index: float) -> str:
    if index > LARGE_DRIFT:
        return "large"
    if index >= SOME_DRIFT:
        return "some"
    return "stable"


def drifted(drift: pd.DataFrame, answer_drift: float, limit: float) -> str:
    """Name what has a stability index above a limit; no text if nothing has."""
    indexes = drift["psi"][drift["psi"] > limit]
    named = [f"{format_name(name)} ({index:.3f})" for name, index in indexes.items()]
    if len(named) > _MOST_COLUMNS_NAMED:
        named[_MOST_COLUMNS_NAMED:] = [f"{len(named) - _MOST_COLUMNS_NAMED} more columns"]
    if answer_drift > limit:
        named.append(f"the answers ({answer_drift:.3f})")
    return ", ".join(named)


def drift_warnings(drift: pd.DataFrame, answer_drift: float) -> list[str]:
    """Warn of a large shift."""
    names = drifted(drift, answer_drift, LARGE_DRIFT)
    if not names:
        return []
    return [f"These rows are unlike the training rows. The PSI is above {LARGE_DRIFT} for {names}."]


def changes_table(older: Any, model: Any, changes: pd.DataFrame) -> TextTable:
    """Count the changed rows by the rule that led to each answer."""
    keys = ["rule_before", "rule_after"]
    write: Callable[[Any], str] = partial(format_mean, model)
    if model.task.is_regression:
        groups = changes.groupby(keys)
        counts = groups[["before", "after"]].mean().assign(rows=groups.size()).reset_index()
    else:
        write = format_label
        counts = changes.value_counts(["before", "after", *keys]).rename("rows").reset_index()
    largest = counts.sort_values("rows", ascending=False, kind="stable").head(_MOST_LINES)
    cells = {
        "Before": largest["before"].map(write),
        "By the older rule": _rule_names(older, largest["rule_before"]),
        "Now": largest["after"].map(write),
        "By the rule": _rule_names(model, largest["rule_after"]),
        "Rows": largest["rows"].map("{:,}".format),
    }
    key = "Each line is one kind of change."
    if older.adds_points or model.adds_points:
        key += " A scorecard's rule is the one that counts most for its answer."
    if model.task.is_regression:
        key += " The answers are means."
    if len(counts) > _MOST_LINES:
        key += f" {len(counts) - _MOST_LINES:,} rarer kinds of change are not listed."
    return TextTable("Changed answers", pd.DataFrame(cells), key)


def _rule_names(model: Any, numbers: pd.Series) -> pd.Series:
    no_rule = "none" if model.adds_points else "ELSE"
    return numbers.astype(str).mask(numbers == 0, no_rule)
