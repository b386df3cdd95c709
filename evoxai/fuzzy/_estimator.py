"""The fuzzy rule learner as a scikit-learn estimator."""

from collections.abc import Mapping, Sequence
from typing import Literal, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from evoxai._core.control import SearchControl
from evoxai._core.settings import check_choice, check_count, check_number, make_generator
from evoxai._core.types import ClassWeight, Seed, Table
from evoxai.fuzzy._encoding import Encoding, Vocabulary
from evoxai.fuzzy._search import RuleSearch, RuleSearchSettings
from evoxai.rules._estimator import RuleClassifier
from evoxai.rules._selection import Judge, Rules, condition_price
from evoxai.tables._schema import Schema
from evoxai.tables._training import TrainingSet

_MAX_SEARCH_ROWS = 16_384
_TEMPERATURE = 0.0025  # scaled to the table as the size penalty is


class FuzzyRuleClassifier(RuleClassifier):
    """A few fuzzy rules, found by a self-configuring GA.

    Parameters
    ----------
    max_rules : int, optional
        The most rules, besides the default rule. By default, four more than there are classes.
    max_conditions : int, default=4
        The most conditions in one rule.
    partition : {"tuned", "uniform"}, default="tuned"
        Evolve each column's three knots with the rules and allow ``not low`` and ``not high``,
        or, as published, keep three terms on evenly spaced knots.
    size_penalty : float, default=0.003
        About how much agreement a condition must add to be kept.
    knots : dict, optional
        Fixed knots by column name, such as ``{"age": (20, 40, 65)}``.
    term_names : dict, optional
        Names by column name, such as ``{"age": ("young", "adult", "old")}``.
    population_size, generations : int, default=8 and 7
        The budget of the GA.
    local_moves : int, default=4000
        Annealed moves that improve each child; 0 gives a plain GA.
    class_weight : "balanced" or dict, optional
        Weights by class label.
    random_state : int, optional
        The seed.
    n_jobs : int, optional
        Threads; -1 for all cores. It does not change the model.
    max_time : float, optional
        Seconds after which the search keeps its best so far, as it does on Ctrl-C.
    verbose : bool, default=False
        Show a progress bar.

    Attributes
    ----------
    rules_ : RuleBase
        The model.
    front_ : Front
        The best rule base at each size.
    history_ : DataFrame
        Fitness and operator probabilities by generation.
    stop_reason_ : {"completed", "max_time", "interrupted"}
        Why the search ended.
    """

    def __init__(
        self,
        *,
        max_rules: int | None = None,
        max_conditions: int = 4,
        partition: Literal["tuned", "uniform"] = "tuned",
        size_penalty: float = 0.003,
        knots: Mapping[str, Sequence[float]] | None = None,
        term_names: Mapping[str, Sequence[str]] | None = None,
        population_size: int = 8,
        generations: int = 7,
        local_moves: int = 4000,
        class_weight: ClassWeight = None,
        random_state: Seed = None,
        n_jobs: int | None = None,
        max_time: float | None = None,
        verbose: bool = False,
    ) -> None:
        self.max_rules = max_rules
        self.max_conditions = max_conditions
        self.partition = partition
        self.size_penalty = size_penalty
        self.knots = knots
        self.term_names = term_names
        self.population_size = population_size
        self.generations = generations
        self.local_moves = local_moves
        self.class_weight = class_weight
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.max_time = max_time
        self.verbose = verbose

    def fit(self, X: Table, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Search for rules.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_rows, n_columns)
            The raw table.
        y : array-like of shape (n_rows,)
            Class labels.
        sample_weight : array-like of shape (n_rows,), optional

        Returns
        -------
        self
        """
        self._check_settings()
        rng = make_generator(self.random_state)
        with SearchControl("Rules", self.n_jobs, self.max_time, self.verbose) as control:
            data = self._training_set(X, y, sample_weight)
            sample = data.sample(_MAX_SEARCH_ROWS, rng)
            settings = RuleSearchSettings(
                self.max_rules or len(data.classes) + 4,
                self.max_conditions,
                condition_price(self.size_penalty, data),
                condition_price(_TEMPERATURE, data),
                self.population_size,
                self.generations,
                self.local_moves,
            )
            encoding = Encoding(sample, self._vocabulary(data.schema))
            finalists: list[Rules] = []
            self.history_ = pd.DataFrame()
            if encoding.variables:
                genomes, self.history_ = RuleSearch(encoding.problem, settings, rng, control).run()
                finalists = [encoding.decode(genome) for genome in genomes]
            error = 1 - max(map(Judge(sample).agreement, finalists), default=1)
            # After a stop there is no time to confirm on every row.
            judge = Judge(
                sample if control.should_stop() else data,
                condition_price(self.size_penalty, data, error),
            )
            self.rules_, self.front_ = judge.choose(finalists, prune=self.size_penalty > 0)
        self.stop_reason_ = control.reason
        return self

    def _fit_default_rule(self, X: Table, y: ArrayLike, sample_weight: ArrayLike) -> None:
        """Fit targets that are all alike, which ``fit`` refuses."""
        data = TrainingSet.build(X, y, sample_weight, None)
        self._adopt(X, data)
        self.rules_, self.front_ = Judge(data).choose([])
        self.history_, self.stop_reason_ = pd.DataFrame(), "completed"

    def _check_settings(self) -> None:
        if self.max_rules is not None:
            check_count("max_rules", self.max_rules, most=200)
        check_count("max_conditions", self.max_conditions, most=50)
        check_choice("partition", self.partition, ("tuned", "uniform"))
        check_number("size_penalty", self.size_penalty, allow_zero=True)
        check_count("population_size", self.population_size, least=2)
        check_count("generations", self.generations)
        check_count("local_moves", self.local_moves, least=0)

    def _vocabulary(self, schema: Schema) -> Vocabulary:
        numeric = [column.name for column in schema.columns if column.categories is None]
        for setting, given in {"knots": self.knots, "term_names": self.term_names}.items():
            if given is not None and not isinstance(given, Mapping):
                raise ValueError(f"{setting} must be a dict keyed by column name, not {given!r}.")
            for name, three in (given or {}).items():
                if name not in numeric:
                    raise ValueError(f"{setting} names {name!r}, which is not a numeric column.")
                if np.shape(three) != (3,) or len(set(three)) != 3:
                    raise ValueError(f"{setting} needs three different values for {name!r}.")
        for name, knots in (self.knots or {}).items():
            steps = np.diff(pd.to_numeric(list(knots), errors="coerce"))
            if not (np.isfinite(steps) & (steps > 0)).all():
                raise ValueError(f"The knots of {name!r} must be rising numbers, not {knots!r}.")
        return Vocabulary(self.partition == "tuned", self.knots or {}, self.term_names or {})
