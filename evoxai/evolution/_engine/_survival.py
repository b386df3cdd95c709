"""Who lives on, of the parents and their children."""

from typing import NamedTuple

import numpy as np

from evoxai._core.types import Floats
from evoxai.evolution._engine._population import Population, Scored


class Renewal(NamedTuple):
    """The next population, and for each child the credit that its operators get."""

    population: Population
    credit: Floats


def keep_children(parents: Population, children: Scored) -> Renewal:
    """Keep the children, and the best parents in the places left.

    With several objectives, keep the best of both instead, as NSGA-II does. A child's credit is its
    merit, also if it was left out.
    """
    size = len(parents)
    pool = parents.join(children).rank(size)
    if pool.has_several_objectives:
        kept = pool.fittest(size)
    else:
        elite = parents.fittest(size - len(children))
        kept = np.concatenate([elite, np.arange(size, len(pool))])
    return Renewal(pool.take(kept), credit=pool.merit[size:])
