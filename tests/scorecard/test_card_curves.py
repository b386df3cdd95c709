import numpy as np
import pytest
from matplotlib import pyplot

from evoxai.report import plot_effect, plot_effects, plot_scorecard
from evoxai.rules import parse

COSTS = """
    Start with 100.
    age is high (from 20 to 40)   up to +30
    age is high (from 30 to 60)   up to -30
    age is missing   +7
    ward is one of {east, "$west$"}   +12
    age > 50 AND dose > 2   +5
"""
KINDS = """
    Start with 0 points for a.
    Start with 1 point for b.
    Start with 2 points for c.
    x is high (from 0 to 1)   up to +9 for a, -4 for c
    x is high (from 1 to 2)   up to -3 for a
"""


@pytest.fixture(autouse=True)
def close_figures():
    yield
    pyplot.close("all")


@pytest.mark.parametrize(
    ("text", "note"),
    [
        (COSTS, "Together, rules 1, 2 and 3 give 0 at 20, +15 at 30, +20 at 40, 0 at 60."),
        (KINDS, "Together, rules 1 and 2 give these points for a: 0 at 0, +9 at 1, +6 at 2."),
    ],
)
def test_rules_with_the_same_words_and_opposite_signs_are_added_up(text, note):
    printed = str(parse(text))
    assert [line for line in printed.splitlines() if line.startswith("Together")] == [note]
    assert str(parse(printed)) == printed
    assert "Together" not in str(parse(text.replace("to -3", "to +3")))


def test_each_column_is_drawn_with_its_whole_effect():
    age, ward, dose = plot_effects(parse(COSTS))
    age.figure.canvas.draw()
    curve = age.lines[-1].get_xydata().T
    np.testing.assert_allclose(np.interp([15, 30, 40, 50, 65], *curve), [0, 15, 20, 10, 0])
    assert age.collections[0].get_offsets()[0, 1] == 7
    assert [bar.get_height() for bar in ward.patches] == [12, 12]
    assert "rule 5" in dose.get_xlabel().replace("\n", " ")


def test_a_rule_for_several_classes_is_drawn_once_with_each():
    card = parse(KINDS)
    legend = plot_effect(card, "x").get_legend()
    assert [text.get_text() for text in legend.get_texts()] == ["for a", "for c"]
    bars = plot_scorecard(card)
    assert (len(bars.get_yticks()), len(bars.collections)) == (2, 3)
    with pytest.raises(ValueError, match="column"):
        plot_effect(card, "y")
