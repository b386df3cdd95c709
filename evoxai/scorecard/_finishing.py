"""From a search's draft to the printed card: round knots, true odds, whole points, honest names."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from evoxai._core.types import Booleans, Floats
from evoxai._learning import level_condition, levels_of
from evoxai._tables import TrainingSet, roundest
from evoxai.rules import Scorecard
from evoxai.rules._model import (
    MOST_AT_ONE_END,
    Condition,
    Missing,
    OneOf,
    Ramp,
    ScoringRule,
    Threshold,
    honest_term,
)
from evoxai.scorecard._draft import Clause, Draft, Line
from evoxai.scorecard._kernels import NUMBER, TWO_CLASSES
from evoxai.scorecard._problem import Problem
from evoxai.scorecard._targets import Target, pad
from evoxai.scorecard._variables import GAP

_ROUNDING_LOSS = 0.06  # what rounding one number may cost, in prices, before the others adapt
_LEAST_GAIN = 0.005  # of a tuning step, in prices
_N_STEPS = 4  # The search has left little to tune.
_KNOT_SLACK = 0.15  # the most that a knot moves, as a share of its ramp
_POINTS_SLACK = 0.05  # the most that a regressor's points move, as a share of themselves
_STEP_SHARE = 0.02  # A ramp is a step if fewer rows lie on it than this share of either side.
_SCALES = (1, 2, 5, 10, 20, 50, 100)  # points that double the odds
# The scale is the smallest that gives the strongest rule this many points. Steps are added by hand.
_RAMP_POINTS, _STEP_POINTS = 40, 8


@dataclass(frozen=True, eq=False)
class Finisher:
    """Finishes drafts on ``data``, which ``problem`` holds too."""

    problem: Problem
    data: TrainingSet
    target: Target
    price: float

    def finish(self, draft: Draft) -> tuple[Scorecard, float]:
        """Return the card, and its loss before its points were rounded."""
        draft = self._tune(self._turn_to_the_few(draft), None, _N_STEPS)
        n_linear = len(draft.base) + len(draft.lines)
        frozen = np.zeros(len(draft.hessian), bool)
        knots = np.zeros((len(draft.ramps), 2))
        for side in (0, 1) if draft.ramps else ():  # The second knots make up for the first.
            draft = self._round_knots(draft, knots, side)
            frozen[n_linear + side :: 2] = True
            draft = self._tune(draft, frozen, _N_STEPS // 2)
        frozen[len(draft.base) :] = True
        round_points = self._round_amounts if self.target.kind == NUMBER else self._round_odds
        points, base, *scale = round_points(draft, frozen)

        card = Scorecard(self.data.classes, self.data.schema, (), tuple(base.tolist()), *scale)
        ramps = iter(knots.tolist())
        sums: dict[tuple[tuple[Condition, ...], int], float] = {}  # Rounding can make rules alike.
        for line, value in zip(draft.lines, points.tolist(), strict=True):
            tests = [self._step(c) if c.bins else self._ramp(c, next(ramps)) for c in line.clauses]
            key = tuple(sorted(tests, key=lambda condition: condition.column)), line.output
            sums[key] = float(f"{sums.get(key, 0) + value:.15g}")
        ranked = sorted(sums.items(), key=lambda item: (item[0][1], -abs(item[1])))
        rules = (
            ScoringRule(tests, value, card.scored[at]) for (tests, at), value in ranked if value
        )
        return replace(card, rules=tuple(rules)), draft.loss

    def _tune(self, draft: Draft, frozen: Booleans | None, n_steps: int) -> Draft:
        return self.problem.tune(draft, n_steps, self.price * _LEAST_GAIN, frozen)

    def _turn_to_the_few(self, draft: Draft) -> Draft:
        """Let a lone condition hold for the fewer rows, so that the base is the usual case."""
        base, lines, rows = draft.base.copy(), list(draft.lines), self.problem.rows
        for at, (output, points, (clause, *others)) in enumerate(draft.lines):
            bins, values = rows.bins[clause.variable], rows.values[clause.variable]
            other = self.problem.opposite(clause)
            covers_all = (clause.bins | other.bins) >> GAP & 1 or not rows.weights[
                bins == GAP
            ].any()
            if clause.bins:
                holds = (clause.bins >> bins.astype(np.int64)) & 1 == 1
            else:
                holds = (values - np.mean(clause.knots)) * clause.direction >= 0
            # Where either name is fair, a rising ramp is the easier to read.
            most = 0.5 + (MOST_AT_ONE_END - 0.5) * clause.direction * (not clause.bins)
            if not others and covers_all and rows.weights[holds].sum() > most:
                base[output] += points
                lines[at] = Line(output, -points, (other,))
        return Draft(base, tuple(lines))

    def _slack(self, draft: Draft) -> Floats:
        """Return how far each parameter can move at little cost."""
        return np.sqrt(2 * _ROUNDING_LOSS * self.price / (draft.hessian.diagonal() + 1e-12))

    def _round_knots(self, draft: Draft, knots: Floats, side: int) -> Draft:
        """Round one knot of each ramp, and write it into ``knots`` in its column's units."""
        parameters, n_linear = draft.packed[1].copy(), len(draft.base) + len(draft.lines)
        scaled = parameters[n_linear:].reshape(-1, 2)
        widths = np.abs(scaled[:, 1] - scaled[:, 0])
        slack = np.minimum(self._slack(draft)[n_linear + side :: 2], _KNOT_SLACK * widths)
        variables = [self.problem.variables[ramp.variable] for ramp in draft.ramps]
        exact = np.array([v.unscale(scaled[at, side]) for at, v in enumerate(variables)])
        knots[:, side] = _round_within(exact, slack * [v.spread for v in variables])
        for at, (ramp, variable) in enumerate(zip(draft.ramps, variables, strict=True)):
            if self.data.schema.columns[variable.column].is_whole:
                other = np.round(variable.unscale(scaled[at, 1 - side]))
                outward = ramp.direction * (1 if side else -1)
                knots[at, side] = other + outward * max(
                    outward * (knots[at, side].round() - other), 1
                )
            scaled[at, side] = (knots[at, side] - variable.centre) / variable.spread
        return Draft(*draft.with_numbers(parameters))

    def _with_points(self, draft: Draft, points: Floats, frozen: Booleans) -> Draft:
        """Set the rules' points, and let the bases make up for the change."""
        lines = (line._replace(points=p) for line, p in zip(draft.lines, points, strict=True))
        return self._tune(Draft(draft.base, tuple(lines)), frozen, 1)

    def _round_amounts(self, draft: Draft, frozen: Booleans) -> tuple[Floats, Floats]:
        """Return round points and a round base, in the target's units."""
        spread, slack = self.target.spread, self._slack(draft) * self.target.spread
        points = np.array([line.points for line in draft.lines]) * spread
        margin = np.minimum(slack[1 : 1 + len(points)], _POINTS_SLACK * np.abs(points))
        points = _round_within(points, margin)
        base = self._with_points(draft, points / spread, frozen).base * spread + self.target.centre
        # A card that fits all but exactly must not lose that to a round base.
        margin = min(slack[0], np.sqrt(max(draft.loss, 0)) * spread / 10)
        return points, _round_within(base, margin)

    def _round_odds(self, draft: Draft, frozen: Booleans) -> tuple[Floats, Floats, float, float]:
        """Return whole points and bases, how many points double the odds, and the cut."""
        points = np.array([line.points for line in draft.lines])
        doublings = self._softening(draft) / np.log(2)
        wanted = _RAMP_POINTS if draft.ramps else _STEP_POINTS
        strongest = np.abs(points).max(initial=0) * doublings
        scale = next((s for s in _SCALES if s * strongest >= wanted), _SCALES[-1])
        unit = scale * doublings
        points = np.round(points * unit)
        base = self._with_points(draft, points / unit, frozen).base * unit
        if self.target.kind != TWO_CLASSES:
            return points, np.round(base - base.min()), float(scale), 0.0
        cut = round(self.target.centre * scale / np.log(2))
        return points, np.round(base) + cut + 0.0, float(scale), float(cut)

    def _softening(self, draft: Draft) -> float:
        """Return the factor that takes the sharpened scores closest to the probabilities."""
        if self.data.probabilities is None:
            return 1.0
        n_linear, factor = len(draft.base) + len(draft.lines), 1 / self.target.sharpness
        layout, parameters = draft.packed
        scores, trial = parameters[:n_linear], parameters.copy()
        for _ in range(_N_STEPS):
            trial[:n_linear] = factor * scores
            trial[0] += self.target.centre
            _, gradient, hessian = self._unsharpened.measure(layout, trial, n_linear)
            curvature = scores @ (2 * hessian - np.diag(hessian.diagonal())) @ scores
            step = gradient @ scores / (curvature + 1e-12)
            factor = float(np.clip(factor - step, factor / 2, factor * 2))
            if abs(step) < factor / 10:  # Newton's next step would be a hundredth.
                break
        return factor

    @cached_property
    def _unsharpened(self) -> Problem:
        rows = self.problem.rows._replace(targets=pad(self.target.aims(self.data, sharpen=False)))
        return replace(self.problem, rows=rows)

    def _ramp(self, clause: Clause, knots: list[float]) -> Condition:
        """Name a ramp. One that hardly a row lies on is a step."""
        column, (low, high) = self.problem.variables[clause.variable].column, sorted(knots)
        cells, weights = self.data.values[column], self.data.weights
        below, above = weights @ (cells <= low), weights @ (cells >= high)
        if weights @ ((low < cells) & (cells < high)) > _STEP_SHARE * min(below, above):
            return honest_term(column, Ramp(*knots), cells, self.data.real_counts)
        return self._threshold(clause, roundest(np.array([low]), np.array([high]))[0])

    def _threshold(self, clause: Clause, cut: float) -> Condition:
        variable, is_above = self.problem.variables[clause.variable], clause.direction > 0
        column, cells = variable.column, self.data.values[variable.column]
        if self.data.schema.columns[column].categories:  # a monotone column of 0 and 1
            return OneOf(column, (int(is_above),))
        levels = levels_of(cells[~np.isnan(cells)])
        if levels is not None and levels[0] <= cut < levels[-1]:
            at = int(np.searchsorted(levels, cut, "right")) - 1
            return level_condition(column, levels, is_above, at, bool(variable.direction))
        cut = np.floor(cut) if self.data.schema.columns[column].is_whole else cut
        return Threshold(column, ">" if is_above else "<=", float(cut))

    def _step(self, clause: Clause) -> Condition:
        variable = self.problem.variables[clause.variable]
        holds = (clause.bins >> np.arange(variable.n_bins)) & 1 == 1
        if holds[GAP] or holds[GAP + 1 :].all():
            return Missing(variable.column, bool(holds[GAP]))
        if variable.is_category:
            known = np.arange(len(self.data.schema.columns[variable.column].categories or ()))
            codes = tuple(known[holds[variable.bin(known.astype(float))]].tolist())
            return OneOf(variable.column, codes).shortened(self.data.schema)
        return self._threshold(clause, variable.marks[np.diff(holds[GAP + 1 :]).argmax()])


def _round_within(numbers: Floats, margin: Floats | float) -> Floats:
    margin = np.maximum(margin, np.abs(numbers) * 1e-15)
    return roundest(numbers - margin, numbers + margin)
