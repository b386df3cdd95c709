"""The morphology of decision trees as a scikit-learn estimator."""

from dataclasses import replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from evoxai._core.control import SearchControl
from evoxai._core.settings import make_generator
from evoxai._core.types import Table
from evoxai.dendritic._hardening import harden
from evoxai.dendritic._ldnm import DendriticClassifier, LDNMClassifier
from evoxai.dendritic._tuning import imitation_rows, order_by_precision, place_thresholds, tune
from evoxai.rules._estimator import RuleClassifier
from evoxai.rules._front import Front
from evoxai.rules._inference import size
from evoxai.rules._rule_base import RuleBase
from evoxai.rules._selection import Judge, Rules, condition_price
from evoxai.tables._training import TrainingSet

_MAX_TUNING_ROWS = 8_000
# The penalty is in units of loss, and a condition's price in agreement. With more classes, a
# condition concerns fewer of the rows.
_BINARY_PRICE_PER_PENALTY, _MULTICLASS_PRICE_PER_PENALTY = 1.4, 0.8
_MAX_SIZE_TO_SHRINK = 60  # Shrinking takes time cubic in the size.


class MDTClassifier(DendriticClassifier, RuleClassifier):
    """Train a dendritic neuron, prune it, and predict with one small tree per branch.

    The trees are crisp rules joined by OR. With more than two classes they are listed by
    precision, and the first that holds decides; rows that none claims get the default class.
    It takes the same parameters as :class:`LDNMClassifier`.

    Attributes
    ----------
    ldnm_ : LDNMClassifier
        The trained neuron.
    pruned_ : DendriticModel
        The neuron after pruning.
    rules_ : RuleBase
        The model.
    front_ : Front
        Smaller rule bases, down to the default rule alone, with their fidelity to the neuron.
    history_ : DataFrame
        The neuron's training loss by epoch.
    stop_reason_ : {"completed", "max_time", "interrupted"}
        Why training ended.
    """

    def fit(self, X: Table, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Train the neuron and turn it into trees.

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
        with SearchControl("Neuron", self.n_jobs, self.max_time, self.verbose) as control:
            data = self._training_set(X, y, sample_weight)
            self.ldnm_ = LDNMClassifier(**self.get_params())
            self.ldnm_._adopt(X, data)
            self.ldnm_._train(data, control)
            self.pruned_, self.history_ = self.ldnm_.pruned_, self.ldnm_.history_
            self._build_trees(data, control)
        self.stop_reason_ = control.reason
        return self

    def fidelity(self, X: Table) -> float:
        """Return the share of rows on which the trees and the unpruned neuron agree.

        Parameters
        ----------
        X : DataFrame or array-like

        Returns
        -------
        float
        """
        return float(np.mean(self.predict(X) == self.ldnm_.predict(X)))

    def _build_trees(self, data: TrainingSet, control: SearchControl) -> None:
        rng = make_generator(self.random_state)
        sample = data.sample(_MAX_TUNING_ROWS, rng)
        rules, default = order_by_precision(harden(self.pruned_), sample), None
        if self.training == "sparse" and not control.should_stop():
            is_binary = len(data.classes) == 2
            rate = _BINARY_PRICE_PER_PENALTY if is_binary else _MULTICLASS_PRICE_PER_PENALTY
            price = condition_price(self.size_penalty * rate, sample)
            rules = tune(rules, Judge(imitation_rows(self.pruned_, sample, rng), price))
        else:
            rules = place_thresholds(rules, sample, default=None)
        if self.training == "published" and len(self.classes_) == 2:
            # The paper's ELSE is the first class, unless a branch has no synapse and always fires.
            default = int((~self.pruned_._neurons[0].connected.any(axis=1)).any())

        answers = self.ldnm_._probabilities(sample.values).argmax(axis=1)
        smaller: list[Rules] = [()]
        if not control.should_stop() and size(rules) <= _MAX_SIZE_TO_SHRINK:
            smaller += [step for step, _ in Judge(replace(sample, labels=answers)).shrink(rules)]

        def with_fidelity(rule_base: RuleBase) -> tuple[RuleBase, float]:
            agrees = rule_base._probabilities(sample.values).argmax(axis=1) == answers
            return rule_base, float(np.average(agrees, weights=sample.weights))

        judge = Judge(sample if control.should_stop() else data)
        self.rules_, _ = judge.finish(rules, default)
        members = [self.rules_, *(judge.finish(step)[0] for step in smaller)]
        self.front_ = Front._of(map(with_fidelity, members))
