import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

from evoxai import load, save
from evoxai.report import plot_scorecard
from evoxai.rules import parse

TUMOURS = """\
Start with -35 points for malignant.
1. area is high (from 600 to 1100)   up to +40
2. dents is high (from 0.1 to 0.2)
   AND ward is one of {east, west}   up to +30
3. dents is missing                         +5
Above 0 the answer is malignant, else benign.
At 0 the odds are even. Every 10 points double the odds."""
FLOWERS = """\
Start with 0 points for rose.
Start with 10 points for iris.
Start with 5 points for lily.
1. area > 800                        +20 for rose
2. dents is low (from 0.2 to 0.1)    up to +10 for lily
Every 5 points double a class's odds against another."""
COSTS = """\
Start with 120.5.
area is high (from 600 to 1100): +80
ward is not east and area > 700  -0.5"""
ROWS = pd.DataFrame(
    {
        "area": [500, 850, 1100, 975, np.nan],
        "dents": [0.3, 0.16, 0.15, np.nan, 0.05],
        "ward": ["east", "west", "north", "east", None],
    },
    index=list("abcde"),
)
each_card = pytest.mark.parametrize("text", [TUMOURS, FLOWERS, COSTS], ids=["two", "three", "sum"])


def test_a_pencil_reaches_the_answer():
    card = parse(TUMOURS)
    totals = np.array([-35 + 30, -35 + 20 + 18, -35 + 40, -35 + 30 + 5, -35])
    decisions = card.decisions(ROWS)
    assert decisions["total"].to_dict() == dict(zip("abcde", totals, strict=True))
    assert decisions["rule 2"].tolist() == pytest.approx([30, 18, 0, 0, 0])
    assert card.predict(ROWS).tolist() == ["benign", "malignant", "malignant", "benign", "benign"]
    np.testing.assert_allclose(card.predict_proba(ROWS)[:, 1], 1 / (1 + 2 ** (-totals / 10)))
    np.testing.assert_allclose(decisions["probability"], card.predict_proba(ROWS).max(axis=1))


def test_several_classes_and_a_tie_on_paper():
    card = parse(FLOWERS)
    assert card.predict(ROWS).tolist() == ["iris", "rose", "rose", "rose", "lily"]
    np.testing.assert_allclose(card.predict_proba(ROWS)[0], np.array([1, 4, 2]) / 7)
    tied = {"area": 0, "dents": 0.15}  # In floats, lily would get a little more than 5 points.
    assert card.predict(pd.DataFrame([tied])).tolist() == ["iris"]
    assert run(card.to_python())(tied) == "iris"


def test_a_number_and_a_cut():
    assert parse(COSTS).predict(ROWS).tolist() == [120.5, 160, 200, 180.5, 120.5]
    wary = parse(TUMOURS.replace("Above 0", "Above -10"))
    assert wary.predict(ROWS).tolist() == [*["malignant"] * 4, "benign"]
    np.testing.assert_array_equal(wary.predict_proba(ROWS), parse(TUMOURS).predict_proba(ROWS))


def run(source):
    exec(source, namespace := {})
    return namespace["predict"]


@each_card
def test_every_form_of_a_card_is_the_same_model(text, tmp_path):
    card = parse(text)
    save(card, tmp_path / "card.json")
    for other in (parse(str(card)), load(tmp_path / "card.json")):
        assert str(other) == str(card)
        pd.testing.assert_frame_equal(other.decisions(ROWS), card.decisions(ROWS), check_exact=True)
    predict = run(card.to_python())
    assert [predict(row) for row in ROWS.to_dict("records")] == card.predict(ROWS).tolist()
    assert card.to_frame()["points"].sum() == sum(card.base) + sum(r.points for r in card.rules)
    assert card.to_latex().count("Start with") == len(card.base)


def test_a_card_of_steps_comes_with_its_risks():
    card = parse(TUMOURS).plain()
    risks = card.risk_table().set_index("total")["probability"]
    assert risks.index.tolist() == list(range(-35, 41))
    assert risks[[-10, 0, 20]].tolist() == pytest.approx([1 / 3, 1 / 2, 4 / 5])
    totals, chances = (line.split(":")[1].split() for line in str(card).splitlines()[-2:])
    assert dict(zip(totals, chances, strict=True))["-10"] == "33%"
    assert str(parse(str(card))) == str(card)
    with pytest.raises(ValueError, match="two classes"):
        parse(FLOWERS).risk_table()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("up to +40", "", "Line 2.*ends with its points"),
        ("up to +40", "up to 40", "Line 2.*their sign"),
        ("+5", "+5 for benign", "Line 5.*Start line"),
        ("is missing", "is missing OR area > 3", "Line 5.*OR"),
        (", else benign", "", "Line 6.*other class"),
        ("answer is malignant, else benign", "answer is benign, else malignant", "Line 6"),
        ("Every 10", "Every 0", "Line 7.*above 0"),
        ("with -35", "with few", "Line 1.*opens"),
        ("3. dents", "Start with 1 point for malignant.\n3. dents", "Line 5.*another class"),
    ],
)
def test_a_mistake_is_named_with_its_line(old, new, message):
    with pytest.raises(ValueError, match=message):
        parse(TUMOURS.replace(old, new))


def test_evidence_for_classes():
    card = parse(TUMOURS)
    nudged = card.predict_proba(ROWS)[:, 1] + [0.1, 0, 0, -0.2, 0]
    evidence = card.evidence(ROWS, ["benign", *["malignant"] * 3, "benign"], nudged)
    assert (evidence.fidelity, evidence.baseline, evidence.default_share) == (0.8, 0.6, 0.2)
    assert evidence.probability_error == pytest.approx(0.3 / 5)
    assert evidence.disagreements.index.tolist() == ["d"]
    assert evidence.rules["mean_points"].tolist() == pytest.approx([18, 9.6, 1, -35])
    with pytest.raises(ValueError, match="probabilities has shape"):
        card.evidence(ROWS, card.predict(ROWS), nudged[:3])


def test_evidence_for_a_number_and_how_often_its_interval_holds():
    card, rng = parse("Start with 0.\nx is high (from 0 to 1) +6"), np.random.default_rng(0)
    tables = [pd.DataFrame({"x": rng.random(300)}) for _ in range(60)]
    found = [card.evidence(X, 6 * X["x"] + rng.normal(size=300)) for X in tables]
    means = np.mean([(e.fidelity, e.typical_error, e.error_95) for e in found], axis=0)
    np.testing.assert_allclose(means, [0.75, 0.674, 1.96], rtol=0.03)
    assert 52 <= sum(e.interval[0] < 0.75 < e.interval[1] for e in found) <= 60
    assert np.mean([np.ptp(e.interval) for e in found]) < 0.12


@pytest.mark.parametrize(
    "damage",
    [
        {"base": [1, 2]},
        {"points_to_double": 0},
        {"cut": "high"},
        {"rules": [{"if": [], "points": 1, "for": "malignant"}]},
        {"rules": [{"if": [{"column": "area", "missing": True}], "points": 1, "for": "benign"}]},
    ],
)
def test_a_damaged_card_is_refused(damage, tmp_path):
    save(parse(TUMOURS), path := tmp_path / "card.json")
    content = json.loads(path.read_text())
    path.write_text(json.dumps(content | {"model": content["model"] | damage}))
    with pytest.raises(ValueError, match="damaged"):
        load(path)


@each_card
def test_the_picture_draws_each_rule_to_scale(text):
    card = parse(text.replace("area", "$ area $"))
    ax = plot_scorecard(card, ROWS.rename(columns={"area": "$ area $"}), Figure().add_subplot())
    ax.figure.canvas.draw()
    *bars, means = ax.collections
    ends = [max(bar.get_paths()[0].vertices[:, 0], key=abs) for bar in bars]
    assert ends == [rule.points for rule in card.rules]
    assert means.get_offsets()[0, 0] == parse(text).decisions(ROWS)["rule 1"].mean()
    assert ax.get_yticklabels()[0].get_text().startswith(r"\$ area \$")


def test_a_notebook_and_latex_keep_names_as_text():
    card = parse('Start with 1 point for <i>.\n"<b>&" > 1  +2\nAbove 0 the answer is <i>, else 5%.')
    assert not any(tag in card._repr_html_() for tag in ("<b>", "<i>"))
    assert all(text in card.to_latex() for text in (r"\textgreater{}\&", r"else 5\%"))


def test_a_saved_card_predicts_without_the_heavy_libraries(tmp_path):
    save(parse(TUMOURS), tmp_path / "card.json")
    ROWS.to_csv(tmp_path / "rows.csv", index=False)
    script = (
        "import sys; from evoxai.cli import main; main(['predict', 'card.json', 'rows.csv']);"
        "assert not {'numba', 'sklearn'} & set(sys.modules)"
    )
    output = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)
    assert output.count("malignant") == 2
