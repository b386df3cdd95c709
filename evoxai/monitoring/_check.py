"""Scoring saved or written rules on new rows."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from evoxai._core.types import Floats, Table
from evoxai._tables import Column, as_frame
from evoxai.monitoring._changes import find_changes
from evoxai.monitoring._drift import answer_drift, column_drift, rules_then_and_now
from evoxai.monitoring._result import Check
from evoxai.report._verdict import RULES, AgainstTruth, Answers, rules_of
from evoxai.rules._evidence import LabelCodes
from evoxai.rules._model import count_noun
from evoxai.rules._reasons import cautions

_OLDER = "older rules"
_ROWS_FOR_A_STEADY_PSI = 200  # On fewer, chance alone gives ten bins an index of 0.05 or more.


def check(
    model: Any, X: Table, y: ArrayLike | None = None, *, against: Any = None, positive: Any = None
) -> Check:
    r"""Score rules on new rows, and compare those rows with the training ones.

    Parameters
    ----------
    model : estimator, RuleBase or Scorecard
        Any fitted estimator that has ``rules_``, or rules alone. No black box is asked.
    X : DataFrame or array-like
        The new rows. A data frame needs only the columns that the rules use.
    y : array-like of shape (n_rows,), optional
        Their true classes or numbers. A row whose target is missing is not scored.
    against : estimator, RuleBase or Scorecard, optional
        Older rules, to list the rows whose answer changes.
    positive : class label, optional
        The event. By default the rules' own, or else the rarer of two classes.

    Returns
    -------
    Check

    Examples
    --------
    >>> import pandas as pd
    >>> from evoxai.rules import parse
    >>> rules = parse("IF late > 2 THEN bad\nELSE good")
    >>> X = pd.DataFrame({"late": [0, 1, 3, 4, 0]})
    >>> check(rules, X, ["good", "good", "bad", "good", "good"]).scores["precision"]
    0.5
    """
    older = None if against is None else rules_of(against)
    return check_tables(rules_of(model), X, y, older, X, positive)


def check_tables(
    rules: Any, X: Table, y: ArrayLike | None, older: Any, X_older: Table, positive: Any
) -> Check:
    """Check rules, where the older ones may have read the same rows in their own way."""
    if positive is not None and rules.task.is_regression:
        raise ValueError("positive names a class, and these rules predict a number.")
    index = as_frame(X).index
    values = rules.read(X)
    answers = {RULES: Answers.of_rules(rules, values)}
    changes = None
    if older is not None:
        if older.task.is_regression != rules.task.is_regression:
            raise ValueError("Of the two rule sets, one predicts a number and the other a class.")
        older_values = older.read(X_older)
        answers[_OLDER] = Answers.of_rules(older, older_values)
        changes = find_changes(older, older_values, rules, values, index)

    targets = np.full(len(index), np.nan)
    against_truth = None
    notes = []
    if y is not None:
        truth = _as_series(y, len(index))
        targets = _encode_targets(rules, truth)
        notes += _notes_on_targets(rules, truth, targets)
        against_truth = _score(rules, truth, targets, answers, positive)

    drift = column_drift(rules, X, values)
    return Check(
        n_rows=len(index),
        rules=rules_then_and_now(rules, values, targets),
        drift=drift,
        answer_drift=answer_drift(rules, answers[RULES].predictions),
        changes=changes,
        notes=notes + _notes_on_rows(rules, values, index, drift),
        _model=rules,
        _older=older,
        _against_truth=against_truth,
    )


def _as_series(y: ArrayLike, n_rows: int) -> pd.Series:
    if np.ndim(y) == 2 and np.shape(y)[1] == 1:
        y = np.asarray(y)[:, 0]
    if np.shape(y) != (n_rows,):
        raise ValueError(f"y must hold one target for each of the {n_rows:,} rows of X.")
    return pd.Series(y).reset_index(drop=True)


def _encode_targets(rules: Any, truth: pd.Series) -> Floats:
    """Return numbers, or positions among the rules' classes and then among any others."""
    if rules.task.is_regression:
        return Column("y").encode(truth)
    targets = LabelCodes(rules.classes).encode(truth)
    is_labelled = ~np.isnan(targets)
    if is_labelled.any() and not (targets < len(rules.classes)).any():
        raise ValueError(
            f"The rules' classes are {rules.classes.tolist()}, but the labels are such as "
            f"{truth[is_labelled].tolist()[0]!r}."
        )
    return targets


def _score(
    rules: Any, truth: pd.Series, targets: Floats, answers: dict[str, Answers], positive: Any
) -> AgainstTruth | None:
    is_labelled = ~np.isnan(targets)
    if not is_labelled.any():
        return None
    labelled = {who: own.of_rows(is_labelled) for who, own in answers.items()}
    if rules.task.is_regression:
        return AgainstTruth.measure(rules, targets[is_labelled], labelled)
    return AgainstTruth.measure(rules, truth[is_labelled], labelled, positive)


def _notes_on_targets(rules: Any, truth: pd.Series, targets: Floats) -> list[str]:
    notes = []
    n_unlabelled = int(np.isnan(targets).sum())
    if n_unlabelled:
        notes.append(f"Not scored, for lack of a target: {count_noun(n_unlabelled, 'row')}.")
    is_other_class = targets >= len(rules.classes)
    if rules.task.is_classification and is_other_class.any():
        notes.append(
            f"Counted as wrong, since the rules do not know a label such as "
            f"{truth[is_other_class].tolist()[0]!r}: {count_noun(is_other_class.sum(), 'row')}."
        )
    return notes


def _notes_on_rows(rules: Any, values: Floats, index: pd.Index, drift: pd.DataFrame) -> list[str]:
    notes = []
    doubts = cautions(rules, values)
    is_doubtful = doubts.astype(bool)
    if is_doubtful.any():
        first = is_doubtful.argmax()
        notes.append(
            f"An unknown cell matters in {count_noun(is_doubtful.sum(), 'row')}, such as row "
            f"{index[first]}. {doubts[first]}"
        )
    if rules.training is None:
        notes.append(
            "These rules hold no summary of their training rows, as they were written, or saved "
            "before evoxai 0.3. So there are no figures for then, and no stability index."
        )
    elif len(index) < _ROWS_FOR_A_STEADY_PSI and not drift.empty:
        notes.append(f"On only {count_noun(len(index), 'row')}, chance alone raises every PSI.")
    return notes
