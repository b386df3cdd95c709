"""What the fuzzy learner and the rule list share: one search, from settings to chosen rules."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from evoxai._core.control import SearchControl
from evoxai._core.settings import check_count, check_number
from evoxai._learning._estimator import TableClassifier
from evoxai._learning._given_rules import carry_rules
from evoxai._learning._limits import aimed_size_penalty, check_limits
from evoxai._learning._penalty import scaled_penalty
from evoxai._learning._rule_estimator import RuleEstimator
from evoxai._learning._rule_search._encoding import Encoding
from evoxai._learning._rule_search._search import RuleSearch, RuleSearchSettings
from evoxai._learning._rule_search._vocabulary import Vocabulary
from evoxai._learning._selection import Selector
from evoxai._tables import Schema, TrainingSet
from evoxai.rules import Front, RuleBase
from evoxai.rules._model import Rules, size

Knots: TypeAlias = Mapping[Any, float | Sequence[float]] | None

_MAX_SEARCH_ROWS = 32_768  # Most mutants are dropped after the first few hundred.
_MAX_EXACT_ROWS = 250_000  # Agreement is then known to 0.001, a third of a condition's penalty.
_SPARE_RULES = 4  # beyond one for each class; the size penalty rarely lets more pay
_TEMPERATURE = 0.0025  # about a condition's penalty, so that one can be tried before it pays
# The least gain that rows can show falls with their root. A surrogate's 12,000 rows get the most.
_MOVES_PER_ROOT_OF_ROWS = 22
_FEWEST_MOVES = 800
_MOST_MOVES = 2_400


class SearchedRules(RuleEstimator, TableClassifier):
    """A classifier whose rules the genetic search finds."""

    max_rules: int | None
    max_conditions: int
    max_total_conditions: int | None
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
        check_limits(self.max_total_conditions, None)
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
        vocabulary = self._vocabulary(data)
        start = self._start(data, vocabulary)
        data = data.sample(_MAX_EXACT_ROWS, rng)
        sample = data.sample(_MAX_SEARCH_ROWS, rng)
        encoding = Encoding(sample, vocabulary, self._plain_weight(), rng, start)
        most = self.max_total_conditions or 10**6
        finalists = []
        if not vocabulary.directions:  # Only the search checks a monotone constraint.
            finalists.append(start)
        self.history_ = pd.DataFrame()
        if encoding.variables and len(data.classes) > 1:
            encoding.space = encoding.space._replace(max_size=most)
            settings = self._search_settings(data, sample, start)
            found, self.history_ = RuleSearch(encoding, settings, rng, control, start).run()
            finalists += found

        finalists = [rules for rules in finalists if size(rules) <= most]
        if control.should_stop():  # There is no time to confirm on more rows.
            data = sample
        least_error = 1 - max(map(Selector(sample).agreement, [(), *finalists]))
        penalty = scaled_penalty(
            aimed_size_penalty(self.size_penalty, self.max_total_conditions), data, least_error
        )
        selector = Selector(data, penalty, self._plain_weight())
        best = selector.choose(finalists)
        if self.size_penalty and not control.should_stop():
            best = selector.prune(best)
        members = [selector.finish(rules) for rules in dict.fromkeys([best, (), *finalists])]
        self.rules_ = members[0]
        self.front_ = Front.measure(members, data)

    def _search_settings(
        self, data: TrainingSet, sample: TrainingSet, start: Rules
    ) -> RuleSearchSettings:
        local_moves = self.local_moves
        if local_moves is None:
            local_moves = _default_moves(sample)
        return RuleSearchSettings(
            max_rules=self.max_rules
            or len(data.classes)
            + _SPARE_RULES
            + len(start)
            + min(self.max_total_conditions or 0, 60) // 2,
            max_conditions=self.max_conditions,
            penalty=scaled_penalty(
                aimed_size_penalty(self.size_penalty, self.max_total_conditions), data
            ),
            temperature=scaled_penalty(_TEMPERATURE, data),
            population_size=self.population_size,
            generations=self.generations,
            local_moves=local_moves,
        )

    def _start(self, data: TrainingSet, vocabulary: Vocabulary) -> Rules:
        start = carry_rules("start", self.start, data)
        if vocabulary.is_crisp:
            start = tuple(rule.plain() for rule in start)
        has_too_many = self.max_rules is not None and len(start) > self.max_rules
        if has_too_many or any(len(rule.conditions) > self.max_conditions for rule in start):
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
    n_moves = _MOVES_PER_ROOT_OF_ROWS * np.sqrt(data.sample_size)
    return int(np.clip(n_moves, _FEWEST_MOVES, _MOST_MOVES))


def by_numeric_column(
    setting: str, given: Mapping[Any, Any] | None, schema: Schema
) -> dict[int, Any]:
    """Key a setting by the positions of the numeric columns that it names."""
    if given is None:
        return {}
    if not isinstance(given, Mapping):
        raise ValueError(f"{setting} must be a dict keyed by column name, not {given!r}.")
    by_position = {schema.find(name, setting): value for name, value in given.items()}
    for index in by_position:
        column = schema.columns[index]
        if column.categories is not None:
            raise ValueError(f"{setting} names {column.name!r}, which is not a numeric column.")
    return by_position
