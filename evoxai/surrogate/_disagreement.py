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
        for at, (where, n_rows, n_differ, share) in enumerate(self.table.itertuples(index=False)):
            start = (
                "ELSE"
                if at == self.rules.n_rules
                else f"{at + 1}. {'ELSE ' * (at > 0)}IF {where} THEN"
            )
            count = f"on {n_differ:,} of {count_noun(n_rows, 'row')} ({share:.0%})"
            lines.append(f"{start} they differ {count}" if n_rows else f"{start} no row is left")
        return "\n".join(lines if self.rules.n_rules else lines[:1])

    __repr__ = __str__

    def _repr_html_(self) -> str:
        return html_text(self._verdict()) + html_table(self.table.round(3))

    def _verdict(self) -> str:
        n_rows, n_differ = self.table[["rows", "differ"]].sum().tolist()
        count = f"{n_differ:,} of {count_noun(n_rows, 'row')} ({n_differ / n_rows:.1%})"
        is_scattered = n_differ and not self.rules.n_rules
        return f"Rules and model differ on {count}.{' No short list says where.' * is_scattered}"


def describe_disagreement(
    differs: Callable[[Table], Booleans],
    X: Table,
    n_queries: int | None,
    rng: np.random.Generator,
    n_jobs: int | None,
) -> Disagreement:
    """Imitate the answer to "do they differ here?", on the rows and on queries near them."""
    on_rows = differs(X)
    rules = cast(RuleBase, parse(f"ELSE {_name(on_rows)[0]}"))
    if on_rows.any() and not on_rows.all():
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
            rules = learner.fit_encoded(data.merged(), X, control).rules_
    winners, n_lines = rules.winners(rules.read(X)), rules.n_rules + 1
    table = rules.to_frame()[["conditions"]].assign(
        rows=np.bincount(winners, minlength=n_lines),
        differ=np.bincount(winners[on_rows], minlength=n_lines),
    )
    return Disagreement(rules, table.assign(share=table["differ"] / table["rows"]))


def _name(differs: Booleans) -> Labels:
    return np.where(differs, "doubtful", "usual")
