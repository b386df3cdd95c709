"""The pictures that tell about a fitted model. Which ones it gets depends on what it holds."""

from collections.abc import Iterator
from functools import partial
from itertools import islice
from typing import Any

from evoxai._core.types import Table
from evoxai.report._page._picture import Margins, Picture
from evoxai.report._plots import (
    network_size,
    neuron_size,
    plot_convergence,
    plot_front,
    plot_network,
    plot_neuron,
    plot_operators,
    plot_scorecard,
    plot_terms,
    plot_trees,
    trees_size,
)
from evoxai.report._verdict import rules_of

# Beyond these, a picture takes long to draw, and nobody can read it.
_MOST_TERM_PICTURES = 9
_MOST_CONDITIONS = 40
_MOST_SYNAPSES = 2_000

_TERM_SIZE = (3.9, 2.2)
_TERM_MARGINS = Margins(left=0.6, bottom=0.62, right=0.2, top=0.35)
_TERMS_ON_A_LEGEND_LINE = 2
_FRONT_MARGINS = Margins(left=0.9, bottom=0.5, right=0.15, top=0.35)
_CONVERGENCE_MARGINS = Margins(left=0.95, bottom=0.5, right=0.15, top=0.2)
_OPERATOR_MARGINS = Margins(left=0.6, bottom=0.5, right=1.85, top=0.2)


def rule_pictures(model: Any, X: Table) -> Iterator[Picture]:
    """Show what the rules mean: a card's points, a neuron's trees, or fuzzy terms."""
    rules = rules_of(model)
    is_drawable = 0 < rules.n_conditions <= _MOST_CONDITIONS
    if rules.adds_points:
        if is_drawable:
            yield _points_picture(rules, X)
    elif hasattr(_learner(model), "ldnm_") and is_drawable:
        yield Picture("The rules as trees", partial(plot_trees, rules), trees_size(rules))
    else:
        yield from islice(_term_pictures(rules, X), _MOST_TERM_PICTURES)


def search_pictures(model: Any) -> Iterator[Picture]:
    """Show the trade-off, what the rules imitate, and how each search went."""
    front = partial(plot_front, model.front_, model.rules_)
    yield Picture("Fidelity at each size", front, margins=_FRONT_MARGINS)
    learner = _learner(model)
    if hasattr(learner, "ldnm_"):
        yield from _neuron_pictures(learner)
    else:
        yield from _progress_pictures("Rule search", getattr(learner, "history_", ()))
    black_box = getattr(model, "black_box_", None)
    if black_box is not None and hasattr(black_box, "network_"):
        yield from _network_pictures(black_box)


def _learner(model: Any) -> Any:
    return getattr(model, "surrogate_", model)


def _points_picture(card: Any, X: Table) -> Picture:
    height = 1.4 + 0.2 * card.n_conditions + 0.12 * len(card.rules)
    caption = "The points: a bar gives all or none, a wedge a share"
    return Picture(caption, partial(plot_scorecard, card, X), (9, height))


def _term_pictures(rules: Any, X: Table) -> Iterator[Picture]:
    for column, terms in rules.terms().groupby("column", sort=False):
        margins = _TERM_MARGINS
        if len(terms) > _TERMS_ON_A_LEGEND_LINE:
            margins = margins._replace(top=0.6)
        yield Picture(column, partial(plot_terms, rules, column, X), _TERM_SIZE, margins)


def _neuron_pictures(mdt: Any) -> Iterator[Picture]:
    yield from _progress_pictures("Neuron", mdt.history_)
    neurons = {"before": mdt.ldnm_.neuron_, "after": mdt.pruned_}
    for when, neuron in neurons.items():
        if neuron.n_synapses <= _MOST_SYNAPSES:
            caption = f"The neuron {when} pruning"
            yield Picture(caption, partial(plot_neuron, neuron), neuron_size(neuron))


def _network_pictures(estimator: Any) -> Iterator[Picture]:
    yield from _progress_pictures("Network search", estimator.history_)
    network = estimator.network_
    caption = f"The network, from the tree {estimator.tree_}"
    yield Picture(caption, partial(plot_network, network), network_size(network))


def _progress_pictures(title: str, history: Any) -> Iterator[Picture]:
    if len(history) < 2:
        return
    convergence = partial(plot_convergence, history)
    yield Picture(f"{title}: convergence", convergence, margins=_CONVERGENCE_MARGINS)
    if history.columns.str.startswith("crossover:").any():
        operators = partial(plot_operators, history)
        yield Picture(f"{title}: self-configuration", operators, margins=_OPERATOR_MARGINS)
