"""What the fuzzy learner and the rule list share: one search, from settings to chosen rules."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from evoxai._core.control import SearchControl
from evoxai._core.settings import check_count, check_number
from evoxai._core.types import Floats
from evoxai._learning._chance import beats_chance
from evoxai._learning._estimator import TableClassifier
from evoxai._learning._given_rules import carry_rules, warn_of_dropped
from evoxai._learning._limits import aimed_size_penalty, check_limits, check_room, least_support
from evoxai._learning._monotone import check_monotone
from evoxai._learning._penalty import final_penalty, scaled_penalty
from evoxai._learning._rule_estimator import RuleEstimator
from evoxai._learning._rule_search._annealing import Goal
from evoxai._learning._rule_search._column_settings import Knots
from evoxai._learning._rule_search._encoding import Encoding
from evoxai._learning._rule_search._problem import Problem
from evoxai._learning._rule_search._search import RuleSearch, RuleSearchSettings
from evoxai._learning._rule_search._vocabulary import Vocabulary
from evoxai._learning._selection import Selector
from evoxai._tables import TrainingSet
from evoxai.rules import Front, RuleBase
from evoxai.rules._model import Rules, size

_MAX_SEARCH_ROWS = 32_768  # Most mutants are dropped after the first few hundred.
_MAX_EXACT_ROWS = 250_000  # Agreement is then known to 0.001, a third of a condition's penalty.
_MOST_RULES = 200
_MOST_CONDITIONS = 500  # Each task holds a genome for every size, and nobody reads more.
_SPARE_RULES = 4  # beyond one for each class; the size penalty rarely lets more pay
_TEMPERATURE = 0.0025  # about a condition's penalty, so that one can be tried before it pays
# The least gain that rows can show falls with their root. A surrogate's 12,000 rows get the most.
_MOVES_PER_ROOT_OF_ROWS = 11
_FEWEST_MOVES = 500


class _Effort(NamedTuple):
    """The default budget, and the share of a founder's temperature at which a child starts."""

    most_moves: int
    most_generations: int
    child_heat: float


# Any hotter, and a child melts what it has inherited.
_USUAL_EFFORT = _Effort(most_moves=700, most_generations=12, child_heat=0.3)
# A walk about a limit spends part of its moves beyond it, which shakes a child enough.
_EFFORT_AT_A_SIZE = _Effort(most_moves=1_200, most_generations=30, child_heat=0.05)


class SearchedRules(RuleEstimator, TableClassifier):
    """A classifier whose rules the genetic search finds."""

    optional_attributes = ("n_evaluations_",)
    max_rules: int | None
    max_conditions: int
    max_total_conditions: int | None
    min_support: float | None
    size_penalty: float
    knots: Knots
    start: RuleBase | str | None
    keep: RuleBase | str | None
    population_size: int
    generations: int | None
    local_moves: int | None

    def check_settings(self) -> None:
        """Refuse impossible settings, before any work is done."""
        if self.max_rules is not None:
            check_count("max_rules", self.max_rules, most=_MOST_RULES)
        check_count("max_conditions", self.max_conditions, most=50)
        check_limits(self.max_total_conditions, self.min_support)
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
        data = data.sample(_MAX_EXACT_ROWS, rng)
        problem = self._problem(data, rng)
        found = self._search(problem, data, rng, control)
        if control.should_stop():  # There is no time to confirm on more rows.
            data = problem.data
        selector = self._selector(problem, data, found)

        kept = problem.kept
        found = [rules for rules in found if selector.is_supported(kept + rules)]
        credible = found
        if self.size_penalty:
            credible = [rules for rules in found if beats_chance(rules, problem.open_rows)]
        best = selector.choose(kept + rules for rules in credible)
        if self.size_penalty and not control.should_stop():
            best = selector.prune(best)
        warn_of_dropped(problem.start, best, problem.data)

        members = dict.fromkeys([best, kept, *(kept + rules for rules in found)])
        rule_bases = [selector.finish(rules) for rules in members]
        self.rules_ = rule_bases[0]
        self.front_ = Front.measure(rule_bases, data)

    def _problem(self, data: TrainingSet, rng: np.random.Generator) -> Problem:
        vocabulary = self._vocabulary(data)
        start = carry_rules("start", self.start, data)
        kept = carry_rules("keep", self.keep, data)
        if vocabulary.is_crisp:
            start = tuple(rule.plain(data.schema) for rule in start)
            kept = tuple(rule.plain(data.schema) for rule in kept)
        self._check_given(start, kept)
        check_monotone(kept, vocabulary.directions, data.schema)
        # The kept terms have taken their columns' names for low and high.
        named_columns: set[int] = set()
        for rule in kept:
            named_columns.update(c.column for c in rule.conditions if c.is_fuzzy)
        return Problem(
            data=data.sample(_MAX_SEARCH_ROWS, rng),
            vocabulary=replace(vocabulary, crisp_columns=frozenset(named_columns)),
            plain_weight=self._plain_weight(),
            start=start,
            kept=kept,
            least_support=self._least_support(data),
        )

    def _check_given(self, start: Rules, kept: Rules) -> None:
        check_room(size(kept), self.max_total_conditions)
        if self.max_rules is not None and len(kept) > self.max_rules:
            raise ValueError(f"keep has {len(kept)} rules, but max_rules is {self.max_rules}.")
        has_too_many = self.max_rules is not None and len(start) > self.max_rules
        if has_too_many or any(len(rule.conditions) > self.max_conditions for rule in start):
            raise ValueError(
                "start has more rules or conditions than max_rules and max_conditions allow."
            )

    def _least_support(self, data: TrainingSet) -> Floats | None:
        """Support is counted in the plain reading, so the default has none where that is off."""
        if self.min_support == 0 or (self.min_support is None and self._plain_weight() == 0):
            return None
        return least_support(self.min_support, data)

    def _search(
        self, problem: Problem, data: TrainingSet, rng: np.random.Generator, control: SearchControl
    ) -> list[Rules]:
        """Return the best rules of each size that can follow the kept ones."""
        self.history_ = pd.DataFrame()
        self.n_evaluations_ = 0
        settings = self._search_settings(problem, data)
        has_room = settings.max_rules > 0 and settings.goal.limit > 0
        if not has_room or len(data.classes) < 2 or len(problem.open_rows) == 0:
            return []
        found = []
        start = problem.start
        fits = len(start) <= settings.max_rules and size(start) <= settings.goal.limit
        if fits and not problem.vocabulary.directions:  # Only the search checks those.
            found.append(start)
        encoding = Encoding(problem, rng)
        if encoding.variables:
            search = RuleSearch(encoding, settings, rng, control, start)
            finalists, self.history_ = search.run()
            self.n_evaluations_ = search.n_evaluations
            found += finalists
        return found

    def _search_settings(self, problem: Problem, data: TrainingSet) -> RuleSearchSettings:
        max_rules = len(data.classes) + _SPARE_RULES + len(problem.start)
        if self.max_rules is not None:
            max_rules = self.max_rules - len(problem.kept)
        elif self.max_total_conditions is not None:
            max_rules = min(max_rules + self.max_total_conditions // 2, _MOST_RULES)
        limit = min(max_rules * self.max_conditions, _MOST_CONDITIONS)
        effort = _USUAL_EFFORT
        if self.max_total_conditions is not None:
            limit = min(limit, self.max_total_conditions - size(problem.kept))
            effort = _EFFORT_AT_A_SIZE
        local_moves = self.local_moves
        if local_moves is None:
            local_moves = _default_moves(problem.data, effort.most_moves)
        # The search measures its agreement on the open rows alone.
        scale = 1 / max(problem.open_share, 1e-9)
        return RuleSearchSettings(
            max_rules=max_rules,
            max_conditions=self.max_conditions,
            goal=Goal(scale * scaled_penalty(self._size_penalty(), data), int(limit)),
            temperature=scale * scaled_penalty(_TEMPERATURE, data),
            child_heat=effort.child_heat,
            population_size=self.population_size,
            generations=self.generations or effort.most_generations,
            ends_when_idle=self.generations is None,
            local_moves=local_moves,
        )

    def _selector(self, problem: Problem, data: TrainingSet, found: list[Rules]) -> Selector:
        rough = Selector(problem.data)
        agreements = [rough.agreement(problem.kept + rules) for rules in [(), *found]]
        return Selector(
            data,
            final_penalty(self._size_penalty(), data, error=1 - max(agreements)),
            problem.plain_weight,
            kept=problem.kept,
            least_support=problem.least_support,
            monotone_columns=frozenset(problem.vocabulary.directions),
        )

    def _size_penalty(self) -> float:
        return aimed_size_penalty(self.size_penalty, self.max_total_conditions)


def _default_moves(data: TrainingSet, most: int) -> int:
    """Allow more moves on more rows, which can pay for more and finer conditions."""
    n_moves = _MOVES_PER_ROOT_OF_ROWS * np.sqrt(data.sample_size)
    return int(np.clip(n_moves, _FEWEST_MOVES, most))
