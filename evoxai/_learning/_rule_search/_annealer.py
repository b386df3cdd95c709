"""One genome's improvement, with the memory that it needs."""

import numpy as np

from evoxai._core.draws import Stream
from evoxai._core.types import Integers
from evoxai._learning._rule_search._annealing import Archive, Goal, Walk, anneal
from evoxai._learning._rule_search._encoding import Encoding
from evoxai._learning._rule_search._mutations import mutate
from evoxai._learning._rule_search._scoring import EXACT_ANSWERS, PLAIN_ANSWERS, new_workspace
from evoxai._learning._rule_search._wishes import new_wishes


class Annealer:
    """Improves a genome toward a goal. ``best`` and ``archive`` hold what it has found."""

    def __init__(self, genome: Integers, encoding: Encoding, goal: Goal) -> None:
        self.best = genome.copy()
        self.archive = Archive(
            genomes=np.empty((goal.limit + 1, *genome.shape), np.int64),
            scores=np.full(goal.limit + 1, -np.inf),
        )
        self.n_evaluations = 0
        self._space = encoding.space
        self._cases = encoding.cases
        self._goal = goal

    def improve(self, n_mutations: int, n_steps: int, temperature: float, stream: Stream) -> float:
        """Mutate the best genome, even if that harms it, and anneal. Return the best fitness.

        Fitness is the agreement less the penalty per condition, less what lists of categories gain
        by chance, and less what fuzzy rules mislead by when each is read alone.
        """
        space = self._space
        cases = self._cases
        workspace = new_workspace(self.best, cases)
        answers = workspace.buffers[PLAIN_ANSWERS if cases.plain_weight > 0 else EXACT_ANSWERS]
        walk = Walk(
            best=self.best,
            current=self.best.copy(),
            trial=self.best.copy(),
            current_agreements=np.zeros(len(cases.stage_ends)),
            trial_agreements=np.zeros(len(cases.stage_ends)),
        )
        arrays = (walk, space, cases, workspace, new_wishes(space, cases), answers, self.archive)
        if n_mutations:  # Scoring the genome first shows the mutations its hard rows.
            anneal(*arrays, 0, self._goal, temperature, stream)
            self.n_evaluations += 1
        for _ in range(n_mutations):
            mutate(walk.current, space, cases, answers, stream)
        fitness, n_scored = anneal(*arrays, n_steps, self._goal, temperature, stream)
        self.n_evaluations += n_scored
        return fitness
