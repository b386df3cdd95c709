"""Reasons: their words, their order, and that they are true."""

import re

import numpy as np
import pandas as pd
import pytest
from helpers import patients, quick
from sklearn.exceptions import NotFittedError

from evoxai.rules import parse

LOANS = parse(
    """
    IF debt > 5 AND home is not own THEN decline
    ELSE IF income >= 3000 AND years > 2 AND years <= 40 THEN accept
    ELSE IF savings >= 10000 THEN accept
    ELSE IF arrears is not missing THEN decline
    ELSE decline
    """
)
APPLICANT = {"debt": 1, "home": "rent", "income": 2100, "years": 1, "savings": 50, "arrears": None}
FUZZY = parse(
    """
    IF age is high (from 40 to 60) AND dose is low (from 3 to 1) THEN sick
    IF bmi is not high (from 35 to 25) THEN well
    ELSE well
    """
)


def lines(rules, row):
    return str(rules.why(row)).splitlines()


def test_a_row_that_falls_to_the_default_is_told_what_it_missed_nearest_first():
    assert lines(LOANS, APPLICANT) == [
        "The answer is decline. No rule holds, so ELSE decides.",
        "1. Rule 3 (for accept) does not hold: savings is 50 (needs 10000 or more).",
        "2. Rule 2 (for accept) does not hold: income is 2100 (needs 3000 or more) and years is 1 "
        "(needs above 2).",
    ]


def test_every_rule_that_holds_is_named_and_later_misses_are_not():
    row = APPLICANT | {"debt": 5.25, "income": 4000, "years": 3, "arrears": 2}
    assert lines(LOANS, row) == [
        "The answer is decline. Rule 1 decides, as the first that holds.",
        "1. Rule 1 (for decline) holds: debt is 5.25 (above 5) and home is rent (not own).",
        "2. Rule 4 (for decline) also holds: arrears is 2 (not missing).",
        "3. Rule 2 (for accept) holds, but is overruled: income is 4000 (3000 or more) and years "
        "is 3 (above 2; 40 or less).",
    ]


def test_a_term_that_holds_in_part_says_how_far():
    assert lines(FUZZY, {"age": 48, "dose": 0.5, "bmi": 33}) == [
        "The answer is sick. Rule 1 decides, as the strongest.",
        "1. Rule 1 (for sick) holds at 40%: age is 48 (high in part: 40% of the way from 40 to 60) "
        "and dose is 0.5 (low: 1 or less).",
        "2. Rule 2 (for well) holds at 20%, but is overruled: bmi is 33 (not high in part: 20% of "
        "the way from 35 to 25).",
    ]
    assert lines(FUZZY, {"age": None, "dose": 3, "bmi": 40})[1].endswith(
        "age is missing (needs high, which starts above 40) and dose is 3 (needs low, which starts "
        "below 3)."
    )


@pytest.mark.parametrize(
    ("cell", "text"),
    [
        (np.float32(5.1), "5.1"),
        (5.1 + 0.2, "5.3"),
        (5.00000001, "5.00000001"),
        (1234567.89, "1234567.89"),
    ],
)
def test_a_cell_loses_its_noise_but_never_its_side_of_a_border(cell, text):
    assert f"debt is {text} (above 5)" in str(LOANS.why(APPLICANT | {"debt": cell}))


@pytest.mark.parametrize("kind", ["fuzzy", "list", "mdt", "surrogate"])
def test_reasons_agree_with_the_decisions_and_quote_the_row(kind):
    X, y = patients()
    X.index += 1000
    model = quick(kind).fit(X, y)
    reasons, decisions = model.why(X), model.rules_.decisions(X)
    table, summary = reasons.to_frame(), reasons.summary()
    first = table[table["rank"] == 1]
    is_decided = decisions["rule"] > 0
    assert first.index.equals(X.index)
    assert first["rule"][is_decided].equals(decisions["rule"][is_decided])
    assert first["reason"][~is_decided].str.contains("does not hold").all()
    assert summary["prediction"].tolist() == model.predict(X).tolist()
    assert summary["probability"].tolist() == model.predict_proba(X).max(axis=1).tolist()
    assert summary["reason 1"].tolist() == first["reason"].tolist()
    for name in ("age", "ward"):
        quoted = table["reason"].str.extract(rf"{name} is (\w+)")[0].dropna()
        assert len(quoted)
        assert quoted.tolist() == X.loc[quoted.index, name].astype(str).tolist()
    assert str(reasons).endswith("... and 390 more rows; see to_frame().")


def test_a_row_may_come_in_any_form():
    X, y = patients()
    model = quick("list").fit(X, y)
    row, table = X.iloc[3], X.iloc[[3]]
    forms = [row, row.to_dict(), table.to_dict("list"), table.to_dict("records"), row.tolist()]
    for form in [*forms, row.to_numpy(), table[model.rules_.columns]]:
        assert str(model.why(form)) == str(model.why(table))
    assert set(model.why(row).to_frame().index) == {3}
    with pytest.raises(ValueError, match="lacks the columns"):
        model.why({"dose": 1})
    with pytest.raises(NotFittedError):
        quick("list").why(row)


def test_rules_without_conditions_have_no_reasons():
    reasons = parse("ELSE accept").why(pd.DataFrame({"a": [1]}))
    assert str(reasons) == "The answer is accept. No rule holds, so ELSE decides."
    assert reasons.to_frame().empty
    assert reasons.summary()["prediction"].tolist() == ["accept"]


def test_in_a_notebook_reasons_are_a_table_of_text():
    rules = parse('IF "<b>x" is "<i>" THEN "<script>"\nELSE "<img>"')
    html = rules.why(pd.DataFrame({"<b>x": ["<i>", "<u>"]}, ["<a>", "<q>"]))._repr_html_()
    assert set(re.findall(r"<(\w+)", html)) == {
        "p",
        "b",
        "table",
        "thead",
        "tbody",
        "tr",
        "th",
        "td",
    }
    assert "&lt;b&gt;x" in html
    assert "needs &lt;i&gt;" in html
