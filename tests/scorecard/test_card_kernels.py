import numpy as np
import pytest
from scipy.special import expit, softmax

from evoxai.scorecard import _losses
from evoxai.scorecard._buffers import BLOCK, CardRows
from evoxai.scorecard._draft import Draft, DraftCondition, DraftRule
from evoxai.scorecard._histograms import sum_by_bin
from evoxai.scorecard._newton import newton_step
from evoxai.scorecard._openings import Opening
from evoxai.scorecard._problem import Problem
from evoxai.scorecard._proposals import Proposer
from evoxai.scorecard._variables import make_variable

NUMBER, TWO_CLASSES, MANY_CLASSES = map(
    _losses.LOSSES.index, [_losses.cauchy, _losses.logistic, _losses.softmax]
)
KINDS = pytest.mark.parametrize("kind", [NUMBER, TWO_CLASSES, MANY_CLASSES])
N_ROWS, TAIL = 2 * BLOCK, 1 / 16


def make_case(kind):
    """Rows with missing values and a category, and a card with every kind of rule."""
    rng, n_scores = np.random.default_rng(kind), 3 if kind == MANY_CLASSES else 1
    table = np.vstack([rng.normal(size=(3, N_ROWS)), rng.integers(5, size=N_ROWS)])
    table[1, ::7] = np.nan
    variables = [make_variable(at, cells, at == 3, 0, 0) for at, cells in enumerate(table)]
    noise, weights = rng.normal(size=(n_scores, N_ROWS)), rng.random(N_ROWS)
    rows = CardRows(
        np.array([v.scale(table[v.column]) for v in variables], np.float32),
        np.array([v.bin(table[v.column]) for v in variables], np.uint8),
        [2 * noise, expit(noise), softmax(noise, axis=0)][kind].astype(np.float32),
        (weights / weights.sum()).astype(np.float32),
        kind,
    )
    rules = (
        DraftRule(
            0, 1.5, (DraftCondition(0, 1, 0, (-0.5, 0.7)), DraftCondition(1, -1, 0, (0.6, -0.8)))
        ),
        DraftRule(
            n_scores - 1,
            -2.0,
            (DraftCondition(3, 0, 0b01010), DraftCondition(2, 1, 0, (-1.0, 0.2))),
        ),
        DraftRule(n_scores // 2, 0.8, (DraftCondition(1, 0, 0b1),)),
    )
    return Problem(variables, rows, ridge=1e-9), Draft(rng.normal(size=n_scores), rules)


def truth(rows, conditions):
    degrees = [
        (c.bins >> rows.bins[c.variable].astype(int)) & 1
        if c.bins
        else np.fmax((rows.values[c.variable].astype(float) - c.knots[0]) / np.diff(c.knots), 0)
        for c in conditions
    ]
    return np.min([np.ones(N_ROWS), *degrees], axis=0)


def scores_of(rows, draft):
    scores = np.repeat(draft.base[:, None], N_ROWS, axis=1)
    for rule in draft.rules:
        scores[rule.output] += rule.points * truth(rows, rule.conditions)
    return scores


def oracle(rows, draft):
    """Return the loss, its derivatives by each row's scores, and those by each parameter."""
    parameters, scores = draft.parameters, scores_of(rows, draft)
    if rows.loss == NUMBER:
        miss = scores - rows.targets
        losses, trust = np.log1p(TAIL * miss**2) / (2 * TAIL), 1 / (1 + TAIL * miss**2)
        first, second = trust * miss, trust[None]
    else:
        shares = expit(scores) if rows.loss == TWO_CLASSES else softmax(scores, axis=0)
        losses = -rows.targets * np.log(shares)
        if rows.loss == TWO_CLASSES:
            losses -= (1 - rows.targets) * np.log(1 - shares)
        first = shares - rows.targets
        second = shares * (np.eye(len(shares))[..., None] - shares[:, None])
    slopes = [
        (scores_of(rows, draft.with_parameters(parameters + step)) - scores) / 1e-7
        for step in 1e-7 * np.eye(len(parameters))
    ]
    weights = rows.weights.astype(float)
    return (losses @ weights).sum(), first * weights, second * weights, np.array(slopes)


@KINDS
def test_the_loss_and_its_derivatives_match_numpy(kind):
    problem, draft = make_case(kind)
    loss, gradient, hessian = problem.measure(draft.packed, draft.parameters, len(draft.parameters))
    expected, first, second, slopes = oracle(problem.rows, draft)
    assert loss == pytest.approx(expected, abs=2e-4)
    np.testing.assert_allclose(gradient, np.einsum("akn,kn->a", slopes, first), atol=1e-4)
    expected = np.einsum("akn,kln,bln->ab", slopes, second, slopes)
    np.testing.assert_allclose(hessian, np.tril(expected), atol=1e-4)


@KINDS
def test_the_sums_by_bin_match_numpy(kind):
    problem, draft = make_case(kind)
    rows, output = problem.rows, len(draft.base) - 1
    draft = Draft(draft.base, (*draft.rules, DraftRule(output, 0.0, draft.rules[0].conditions[:1])))
    last, chosen = len(draft.base) + len(draft.rules) - 1, np.array([3, 1])
    sums = np.zeros((2, 20, 16), np.float32)
    work = problem.workspace(len(draft.parameters))
    sum_by_bin(rows, draft.packed, draft.parameters, work, chosen, sums)
    _, first, second, slopes = oracle(rows, draft)
    mixed = np.einsum("kn,kln,bln->bn", slopes[last], second, slopes[: last + 1])
    terms = [(slopes[last] * first).sum(axis=0), mixed[last], *mixed[:last]]
    expected = [[np.bincount(rows.bins[at], term, 20) for term in terms] for at in chosen]
    np.testing.assert_allclose(sums[..., : last + 2], np.swapaxes(expected, 1, 2), atol=1e-4)
    assert not sums[..., last + 2 :].any()


def take_step(parameters, gradient, hessian, bounds, n_linear):
    trial, factor = np.empty(len(gradient)), np.empty_like(hessian)
    gain = newton_step(parameters, gradient, np.tril(hessian), bounds, n_linear, 0.0, factor, trial)
    return trial, gain


def test_a_newton_step_solves_its_system_and_keeps_its_bounds():
    rng = np.random.default_rng(0)
    root, gradient, start = rng.normal(size=(9, 5)), rng.normal(size=5), rng.normal(size=5)
    hessian, bounds = root.T @ root, np.tile([-np.inf, np.inf], (5, 1))
    step = -np.linalg.solve(hessian, gradient)
    trial, gain = take_step(start, gradient, hessian, bounds, 5)
    np.testing.assert_allclose(trial, start + step, atol=1e-6)
    assert gain == pytest.approx(-gradient @ step / 2)
    bounds[0] = start[0]
    trial, _ = take_step(start, gradient, hessian, bounds, 5)
    others = start[1:] - np.linalg.solve(hessian[1:, 1:], gradient[1:])
    np.testing.assert_allclose(trial, [start[0], *others], atol=1e-6)


def test_a_step_never_turns_a_ramp_round():
    bounds = np.tile([-9.0, 9.0], (2, 1))
    trial, _ = take_step(np.array([0.0, 1.0]), np.array([-3.0, 3.0]), np.eye(2), bounds, 0)
    np.testing.assert_allclose(trial, [0.3, 0.7])


@KINDS
def test_tuning_recovers_the_card_that_made_the_targets(kind):
    problem, draft = make_case(kind)
    scores = scores_of(problem.rows, draft)
    problem.rows.targets[:] = [scores, expit(scores), softmax(scores, axis=0)][kind]
    nudged = draft.parameters + np.random.default_rng(0).uniform(-0.2, 0.2, len(draft.parameters))
    tuned = problem.tune(draft.with_parameters(nudged), n_steps=30, least_gain=1e-9)
    n_scores = len(draft.base)
    np.testing.assert_allclose(tuned.parameters[n_scores:], draft.parameters[n_scores:], atol=0.05)


@pytest.mark.parametrize("replaces", [None, 2])
def test_a_proposal_gains_what_it_promises(replaces):
    problem, draft = make_case(NUMBER)
    rows = problem.rows
    rows.targets[:] = scores_of(rows, draft) / 3 + 0.4 * (rows.bins[3] % 2)
    frozen = np.arange(len(draft.parameters)) > len(draft.rules)
    draft = problem.tune(draft, 20, 1e-9, frozen)
    (proposal,) = Proposer(problem).propose(draft, Opening(0, (), replaces), np.array([3]))
    changed = proposal.make()
    assert changed.rules[-1].conditions[0].bins in (0b101010, 0b010100)
    assert draft.loss - oracle(rows, changed)[0] == pytest.approx(proposal.gain, rel=0.1)
