"""How far to trust a rule base: per row, per rule and per class."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from evoxai._core.types import Floats, Labels, Table
from evoxai._model import comparable
from evoxai._tables import as_frame
from evoxai.rules._evidence._agreement import commonest_share, fidelity_by_class, wilson_interval
from evoxai.rules._evidence._claims import rule_claims, rule_figures
from evoxai.rules._evidence._evidence import Evidence
from evoxai.rules._evidence._labels import LabelCodes
from evoxai.rules._text import RuleBaseText

_DEFAULT_RULE = 0  # its number in tables


def rule_decisions(rules: RuleBaseText, X: Table) -> pd.DataFrame:
    """Find each row's winning rule and its strongest rival."""
    return _decide(rules, rules.read(X), as_frame(X).index)


def rule_evidence(rules: RuleBaseText, X: Table, y: ArrayLike) -> Evidence:
    """Compare the rules' decisions with targets."""
    values = rules.read(X)
    decisions = _decide(rules, values, as_frame(X).index)
    answers = decisions["prediction"].to_numpy()
    targets = comparable(y, answers)
    agrees = answers == targets
    default_share = float((decisions["rule"] == _DEFAULT_RULE).mean())

    per_rule = rules.to_frame()
    fires = rules.strengths(values) > 0
    per_rule["coverage"] = [*fires.mean(axis=1), default_share]
    codes = LabelCodes(rules.classes).encode(targets)
    figures = rule_figures(rule_claims(rules, values), codes, np.ones(len(codes)))
    per_rule["decides"], per_rule["precision"] = figures
    per_rule["holds"], per_rule["precision_alone"] = _read_alone(rules, values, targets)

    per_class = fidelity_by_class(agrees, targets)
    return Evidence(
        fidelity=float(agrees.mean()),
        interval=wilson_interval(agrees),
        default_share=default_share,
        rules=per_rule,
        classes=per_class,
        disagreements=decisions.assign(target=targets)[~agrees],
        plain_fidelity=float(np.mean(rules.plain().answers(values) == targets)),
        baseline=commonest_share(per_class),
    )


def _read_alone(rules: RuleBaseText, values: Floats, targets: Labels) -> tuple[Floats, Floats]:
    """Return how often each rule holds when read plainly, and how often it is right there."""
    holds = rules.plain().strengths(values) > 0
    default_holds = ~holds.any(axis=0)
    holds = np.vstack([holds, default_holds])
    precisions = np.full(len(holds), np.nan)
    for position, outcome in enumerate(rules.outcomes):
        if holds[position].any():
            precisions[position] = np.mean(targets[holds[position]] == outcome)
    return holds.mean(axis=1), precisions


def _decide(rules: RuleBaseText, values: Floats, index: pd.Index) -> pd.DataFrame:
    rows = np.arange(len(index))
    numbers = np.array(rules.rule_numbers)
    outcomes = rules.classes[rules.labels]
    default_strength = np.zeros(len(rows))
    strengths = np.vstack([rules.strengths(values), default_strength])

    winner = rules.winners(values)
    is_for_another_class = rules.labels[:, None] != rules.labels[winner]
    rival_strengths = np.where(is_for_another_class, strengths, 0.0)
    rival = rival_strengths.argmax(axis=0)
    has_rival = rival_strengths.any(axis=0)
    columns = {
        "prediction": outcomes[winner],
        "rule": numbers[winner],
        "strength": strengths[winner, rows],
        "rival": pd.arrays.IntegerArray(numbers[rival], mask=~has_rival),
        "rival_class": np.where(has_rival, outcomes[rival].astype(object), None),
        "rival_strength": rival_strengths[rival, rows],
    }
    return pd.DataFrame(columns, index)
