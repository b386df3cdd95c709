"""Scoring generations: each genome once, within the budget, on joblib's workers."""

import hashlib
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from joblib import Parallel, delayed

from evoxai._core.control import SearchControl
from evoxai._core.types import Floats
from evoxai.evolution._coding import Coding
from evoxai.evolution._engine import Genomes, Scored
from evoxai.evolution._goal import Goal, Score

_LONGEST_KEY = 128  # bytes


@dataclass
class Scorer:
    """Scores genomes until the search must stop. Unless the goal is noisy, it remembers each."""

    goal: Goal
    coding: Coding
    max_evaluations: int | None
    workers: Parallel | None
    control: SearchControl
    n_evaluations: int = 0
    _has_scored: bool = False  # whether any fitness has been finite
    _n_objectives: int = 1
    _known: dict[object, Score] = field(default_factory=dict)

    def score(self, genomes: Genomes) -> Scored:
        """Score all genomes or, if the budget or the time runs out, the first few: at least one."""
        keys: Sequence[object]
        if self.goal.noisy:
            self._known.clear()
            keys = range(len(genomes))
        else:
            keys = _shortened(self.coding.identify(genomes))

        new = {key: position for position, key in enumerate(keys) if key not in self._known}
        positions = list(new.values())
        if self.max_evaluations is not None:
            positions = positions[: self.max_evaluations - self.n_evaluations]
        if positions:
            fresh = self._evaluate(genomes[positions])
            self.n_evaluations += len(fresh)
            self._known.update(zip(new, fresh, strict=False))

        scores = []
        for key in keys:
            if key not in self._known:
                break
            scores.append(self._known[key])
        objectives, violations = zip(*scores, strict=True)
        return Scored(genomes[: len(scores)], self._to_maximise(objectives), np.array(violations))

    def _evaluate(self, genomes: Genomes) -> list[Score]:
        individuals = self.coding.decode(genomes)
        copies = individuals
        if self.goal.constraints is not None:
            copies = self.coding.decode(genomes)
        if self.goal.batch:
            return self.goal.score_batch(individuals, copies)
        tasks = self._while_there_is_time(individuals, copies)
        if self.workers is None:
            return [self.goal.score_one(*task) for task in tasks]
        return self.workers(delayed(self.goal.score_one)(*task) for task in tasks)

    def _while_there_is_time(self, individuals: Any, copies: Any) -> Iterator[tuple[Any, Any]]:
        for task in zip(individuals, copies, strict=True):
            yield task
            if self.control.should_stop():
                return

    def _to_maximise(self, rows: Sequence[list[float]]) -> Floats:
        """Return a row to maximise for each score. One with NaN ranks last, as ``-inf``."""
        if set(map(len, rows)) != {self._n_objectives}:
            rows = self._evened(rows)
        objectives = self.goal.sign * np.array(rows)
        is_finite = np.isfinite(objectives)
        if not is_finite.all():
            if np.isposinf(objectives).any():
                infinity = self.goal.sign * math.inf
                raise ValueError(
                    f"The fitness function returned {infinity:+}; return a finite best value."
                )
            objectives[~is_finite.all(axis=1)] = -np.inf
        self._has_scored = self._has_scored or bool(np.isfinite(objectives).any())
        return objectives

    def _evened(self, rows: Sequence[list[float]]) -> list[list[float]]:
        """Learn the number of objectives, and give it to failures, which may be a lone NaN."""
        widths = {len(row) for row in rows if not self._is_failure(row)}
        if self._has_scored:
            widths.add(self._n_objectives)
        if len(widths) > 1:
            raise ValueError(
                f"The fitness function returned {min(widths)} objective(s) once and "
                f"{max(widths)} another time."
            )
        self._n_objectives = max(widths, default=1)
        evened = []
        for row in rows:
            if self._is_failure(row):
                row = [math.nan] * self._n_objectives
            evened.append(row)
        return evened

    def _is_failure(self, row: list[float]) -> bool:
        return any(math.isnan(value) or self.goal.sign * value == -math.inf for value in row)


def _shortened(identities: list[bytes]) -> list[bytes]:
    """Replace long genomes with digests, so that a long search does not keep every one."""
    keys = []
    for identity in identities:
        if len(identity) > _LONGEST_KEY:
            identity = hashlib.blake2b(identity, digest_size=16).digest()
        keys.append(identity)
    return keys
