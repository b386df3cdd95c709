"""What the fuzzy learner and the rule list share: one search, from settings to chosen rules."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from evoxai._core.control import SearchControl
from evoxai._core.settings import check_count, check_number
from evoxai._learning._estimator import TableClassifier
from evoxai._learning._penalty import scaled_penalty
from evoxai._learning._rule_estimator import RuleEstimator
from evoxai._learning._rule_search._encoding import Encoding
from evoxai._learning._rule_search._search import RuleSearch, RuleSearchSettings
from evoxai._learning._rule_search._start import starting_rules
from evoxai._learning._rule_search._variables import Vocabulary
from evoxai._learning._selection import Selector
from evoxai._tables import Schema, TrainingSet
from evoxai.rules import Front, RuleBase
from evoxai.rules._model import Rules

Knots: TypeAlias = Mapping[Any, float | Sequence[float]] | None

_MAX_SEARCH_ROWS = 32_768  # Most moves are dropped after the first few hundred.
_MAX_EXACT_ROWS = 250_000  # Agreement is then known to 0.001, a third of a condition's price.
_SPARE_RULES = 4  # beyond one for each class; the price of size rarely lets more pay
_TEMPERATURE = 0.0025  # about a condition's price, so that one can be tried before it pays
# The least gain that rows can show falls with their root. A surrogate's 12,000 rows get the most.
_MOVES_PER_ROOT_OF_ROWS, _FEWEST_AND_MOST_MOVES = 22, (800, 2_400)


class SearchedRules(RuleEstimator, TableClassifier):
    """A classifier whose rules the genetic search finds."""

    max_rules: int | None
    max_conditions: int
    size_penalty: float
    knots: Knots
    start: RuleBase | str | None
    population_size: int
    generations: int | None
    local_moves: int | None

    def check_settings(self) -> None:
        """Refuse impossible settings, before any work is done."""
        if self.max_rules is not None:
            check_count("max_rules", self.max_rules, most=200)
        check_count("max_conditions", self.max_conditions, most=50)
        check_number("size_penalty", self.size_penalty, allow_zero=True)
        check_count("population_size", self.population_size, least=2)
        if self.generations is not None:
            check_count("generations", self.generations)
        if self.local_moves is not None:
            check_count("local_moves", self.local_moves, least=0)

    def _vocabulary(self, data: TrainingSet) -> Vocabulary:
        raise NotImplementedError

    def _plain_weight(self) -> float:
        raise NotImplementedError

    def _learn(self, data: TrainingSet, rng: np.random.Generator, control: SearchControl) -> None:
        vocabulary, plain_weight = self._vocabulary(data), self._plain_weight()
        start = self._start(data, is_crisp=vocabulary.partition == "crisp")
        data = data.sample(_MAX_EXACT_ROWS, rng)
        sample = data.sample(_MAX_SEARCH_ROWS, rng)
        encoding = Encoding(sample, vocabulary, plain_weight, rng, start)
        finalists = [] if vocabulary.signs else [start]  # Only the search checks a constraint.
        self.history_ = pd.DataFrame()
        if encoding.columns and len(data.classes) > 1:
            settings = RuleSearchSettings(
                self.max_rules or len(data.classes) + _SPARE_RULES + len(start),
                self.max_conditions,
                scaled_penalty(self.size_penalty, data),
                scaled_penalty(_TEMPERATURE, data),
                self.population_size,
                self.generations,
                _default_moves(sample) if self.local_moves is None else self.local_moves,
            )
            found, self.history_ = RuleSearch(encoding, settings, rng, control, start).run()
            finalists += found
        if control.should_stop():  # There is no time to confirm on more rows.
            data = sample
        error = 1 - max(map(Selector(sample).agreement, [(), *finalists]))
        selector = Selector(data, scaled_penalty(self.size_penalty, data, error), plain_weight)
        best = selector.choose(finalists)
        if self.size_penalty and not control.should_stop():
            best = selector.prune(best)
        self.rules_, *others = map(selector.finish, dict.fromkeys([best, (), *finalists]))
        self.front_ = Front.measure([self.rules_, *others], data)

    def _start(self, data: TrainingSet, is_crisp: bool) -> Rules:
        start = starting_rules(self.start, data)
        start = tuple(rule.plain() for rule in start) if is_crisp else start
        longest = max((len(rule.conditions) for rule in start), default=0)
        if len(start) > (self.max_rules or len(start)) or longest > self.max_conditions:
            raise ValueError(
                "start has more rules or conditions than max_rules and max_conditions allow."
            )
        return start

    def _checked_knots(self, schema: Schema) -> dict[int, Sequence[float]]:
        checked = {}
        for index, given in by_numeric_column("knots", self.knots, schema).items():
            knots = pd.to_numeric(np.ravel(given), errors="coerce").astype(float)
            if not (len(knots) and np.isfinite(knots).all() and (np.diff(knots) > 0).all()):
                name = schema.names[index]
                raise ValueError(f"The knots of {name!r} must be rising numbers, not {given!r}.")
            checked[index] = knots.tolist()
        return checked


def _default_moves(data: TrainingSet) -> int:
    """Allow more moves on more rows, which can pay for more and finer conditions."""
    return int(
        np.clip(_MOVES_PER_ROOT_OF_ROWS * np.sqrt(data.sample_size), *_FEWEST_AND_MOST_MOVES)
    )


def by_numeric_column(
    setting: str, given: Mapping[Any, Any] | None, schema: Schema
) -> dict[int, Any]:
    """Key a setting by the positions of the numeric columns that it names."""
    if given is not None and not isinstance(given, Mapping):
        raise ValueError(f"{setting} must be a dict keyed by column name, not {given!r}.")
    found = {schema.find(name, setting): value for name, value in (given or {}).items()}
    for column in (schema.columns[index] for index in found):
        if column.categories is not None:
            raise ValueError(f"{setting} names {column.name!r}, which is not a numeric column.")
    return found
