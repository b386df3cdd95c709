"""Where rules and black box disagree, told by a short rule list."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import cast

import numpy as np
import pandas as pd

from evoxai._core.markup import html_table, html_text
from evoxai._core.settings import draw_seed
from evoxai._core.types import Booleans, Labels, Table
from evoxai.rule_list import RuleListClassifier
from evoxai.rules import RuleBase, parse
from evoxai.rules._model import count_noun
from evoxai.surrogate._black_box import Oracle
from evoxai.surrogate._transfer_set import ask_oracle

_MOST_RULES = 3
_MOST_CONDITIONS = 3
# Disagreements are rare, so their weight is raised, and chance patterns in them must cost more.
_SIZE_PENALTY = 0.015


@dataclass(frozen=True, eq=False, repr=False)
class Disagreement:
    """Where rules and black box disagree.

    Attributes
    ----------
    rules : RuleBase
        A list that calls rows ``doubtful``, where the two differ more often than overall, or
        ``usual``. It may name any column, also one that the rules themselves do not.
    table : DataFrame
        For each rule of that list, on the given rows: the ``rows`` that it decides, on how many
        the two ``differ``, and that as a ``share``. These rows helped to choose the list.
    """

    rules: RuleBase
    table: pd.DataFrame

    def __str__(self) -> str:
        lines = [self._verdict()]
        if self.rules.n_rules == 0:
            return lines[0]
        for position, row in enumerate(self.table.itertuples()):
            if position == 0:
                start = f"1. IF {row.conditions} THEN"
            elif position < self.rules.n_rules:
                start = f"{position + 1}. ELSE IF {row.conditions} THEN"
            else:
                start = "ELSE"
            if row.rows == 0:
                lines.append(f"{start} no row is left")
            else:
                count = f"{row.differ:,} of {count_noun(row.rows, 'row')} ({row.share:.0%})"
                lines.append(f"{start} they differ on {count}")
        return "\n".join(lines)

    __repr__ = __str__

    def _repr_html_(self) -> str:
        return html_text(self._verdict()) + html_table(self.table.round(3))

    def _verdict(self) -> str:
        n_rows, n_differ = self.table[["rows", "differ"]].sum().tolist()
        count = f"{n_differ:,} of {count_noun(n_rows, 'row')} ({n_differ / n_rows:.1%})"
        verdict = f"Rules and model differ on {count}."
        if n_differ > 0 and self.rules.n_rules == 0:
            return f"{verdict} No short list says where."
        return verdict


def describe_disagreement(
    differs: Callable[[Table], Booleans],
    X: Table,
    n_queries: int | None,
    rng: np.random.Generator,
    n_jobs: int | None,
) -> Disagreement:
    """Imitate the answer to "do they differ here?", on the rows and on queries near them."""
    differs_on_row = differs(X)
    if differs_on_row.any() and not differs_on_row.all():
        rules = _fit_list(differs, X, n_queries, rng, n_jobs)
    else:
        rules = cast(RuleBase, parse(f"ELSE {_name(differs_on_row)[0]}"))
    winners = rules.winners(rules.read(X))
    table = rules.to_frame()[["conditions"]].copy()
    table["rows"] = np.bincount(winners, minlength=len(table))
    table["differ"] = np.bincount(winners[differs_on_row], minlength=len(table))
    table["share"] = table["differ"] / table["rows"]
    return Disagreement(rules, table)


def _fit_list(
    differs: Callable[[Table], Booleans],
    X: Table,
    n_queries: int | None,
    rng: np.random.Generator,
    n_jobs: int | None,
) -> RuleBase:
    learner = RuleListClassifier(
        max_rules=_MOST_RULES,
        max_conditions=_MOST_CONDITIONS,
        size_penalty=_SIZE_PENALTY,
        random_state=draw_seed(rng),
        n_jobs=n_jobs,
    )
    with learner.search_control() as control:
        transfer = ask_oracle(
            Oracle(lambda rows: _name(differs(rows)), X),
            n_queries,
            None,
            is_numeric=False,
            with_probabilities=False,
            rng=rng,
            control=control,
        )
        data = transfer.training_set(class_weight="balanced")
        return learner.fit_encoded(data.merged(), X, control).rules_


def _name(differs: Booleans) -> Labels:
    return np.where(differs, "doubtful", "usual")
