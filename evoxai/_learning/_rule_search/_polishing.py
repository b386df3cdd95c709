"""Annealing on its own, for rules that another learner has found."""

import numpy as np

from evoxai._core.draws import new_stream
from evoxai._learning._rule_search._annealer import Annealer
from evoxai._learning._rule_search._annealing import Goal
from evoxai._learning._rule_search._encoding import Encoding
from evoxai._learning._rule_search._problem import Problem
from evoxai._learning._rule_search._vocabulary import Vocabulary
from evoxai._learning._selection import Selector
from evoxai.rules._model import Rules, size

_STEPS_PER_CONDITION = 150


def tune(rules: Rules, selector: Selector, rng: np.random.Generator) -> Rules:
    """Move crisp rules' thresholds and drop what does not pay, adding no condition."""
    problem = Problem(selector.data, Vocabulary("crisp"), start=rules, may_grow=False)
    encoding = Encoding(problem, rng)
    if not encoding.variables:
        return ()
    longest = max(len(rule.conditions) for rule in rules)
    genome = encoding.encode(rules, selector.finish(rules).default, len(rules), longest)
    # A condition gets its best threshold before it has to pay in full.
    for penalty in (0.1 * selector.penalty, selector.penalty):
        annealer = Annealer(genome, encoding, Goal(penalty, limit=len(rules) * longest))
        annealer.improve(0, _STEPS_PER_CONDITION * size(rules), 0.0, new_stream(rng))
        genome = annealer.best
    return encoding.decode(genome)
