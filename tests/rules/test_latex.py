import pandas as pd
from helpers import rule_base

from evoxai.rules._conditions import Threshold


def test_latex_escapes_users_text():
    rules = rule_base(
        pd.DataFrame({"a_b": [1, 9]}), ["5% & $", r"\input{x}"], [([Threshold(0, ">", 3)], 1)]
    )
    assert r"1 & a\_b \textgreater{} 3 & \textbackslash{}input\{x\} \\" in rules.to_latex()
    assert r"ELSE & 5\% \& \$ \\" in rules.to_latex()
