"""Fuzzy rules, learnt by a self-configuring GA with local moves."""

from evoxai.fuzzy._estimator import FuzzyRuleClassifier

__all__ = ["FuzzyRuleClassifier"]
