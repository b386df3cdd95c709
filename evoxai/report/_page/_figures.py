"""The figures that tell about a fitted model, drawn without pyplot's global state."""

import io
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import matplotlib
from matplotlib.figure import Figure

from evoxai._core.types import Table
from evoxai._learning import RuleEstimator
from evoxai.dendritic import MDTClassifier
from evoxai.network import NetworkEstimator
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
from evoxai.surrogate import Surrogate

_CHART, _SMALL_CHART = (4.6, 3.0), (3.9, 2.2)
# Beyond these, a picture takes long to draw, and nobody can read it.
_MOST_TERM_PICTURES = 9
_MOST_CONDITIONS = 40
_MOST_SYNAPSES = 2_000


class Picture(NamedTuple):
    """A caption, a plot that needs only its ``ax``, and its size in inches.

    Given ``margins``, in inches at the left, bottom, right and top, it is drawn in half the time.
    """

    caption: str
    plot: Callable[..., object]
    size: tuple[float, float] = _CHART
    margins: tuple[float, float, float, float] | None = None

    def render(self, file_format: str) -> bytes:
        """Draw the plot as ``svg`` or ``png``."""
        figure = Figure(self.size, layout=None if self.margins else "constrained")
        if self.margins:
            (left, bottom, right, top), (width, height) = self.margins, self.size
            figure.subplots_adjust(
                left / width, bottom / height, 1 - right / width, 1 - top / height
            )
        self.plot(ax=figure.add_subplot())
        # Without the date and random names, equal plots make equal files.
        metadata = {"Date": None, "Creator": None} if file_format == "svg" else {"Software": None}
        # Letters are left to the browser, which has fonts for every script.
        settings = matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "evoxai"})
        with settings, warnings.catch_warnings(), io.BytesIO() as file:
            warnings.filterwarnings("ignore", "Glyph .* missing")
            figure.savefig(file, format=file_format, dpi=110, metadata=metadata)
            return file.getvalue()


def rule_pictures(model: Any, X: Table) -> Iterator[Picture]:
    """Show what the rules mean: a card's points, a neuron's trees, or fuzzy terms."""
    rules = rules_of(model)
    is_drawable = 0 < rules.n_conditions <= _MOST_CONDITIONS
    if rules.adds_points:
        if is_drawable:
            size = 9, 1.4 + 0.2 * rules.n_conditions + 0.12 * rules.n_rules
            caption = "The points: a bar gives all or none, a wedge a share"
            yield Picture(caption, partial(plot_scorecard, rules, X), size)
    elif isinstance(_learner(model), MDTClassifier) and is_drawable:
        yield Picture("The rules as trees", partial(plot_trees, rules), trees_size(rules))
    else:
        for column, terms in list(rules.terms().groupby("column", sort=False))[
            :_MOST_TERM_PICTURES
        ]:
            plot = partial(plot_terms, rules, column, X)
            top = 0.35 if len(terms) < 3 else 0.6
            yield Picture(column, plot, _SMALL_CHART, (0.6, 0.62, 0.2, top))


def search_pictures(model: RuleEstimator) -> Iterator[Picture]:
    """Show the trade-off, what the rules imitate, and how each search went."""
    front = partial(plot_front, model.front_, model.rules_)
    yield Picture("Fidelity at each size", front, margins=(0.9, 0.5, 0.15, 0.35))
    learner, black_box = _learner(model), getattr(model, "black_box_", None)
    is_neuron = isinstance(learner, MDTClassifier)
    yield from _progress("Neuron" if is_neuron else "Rule search", getattr(learner, "history_", ()))
    if isinstance(black_box, NetworkEstimator):
        yield from _progress("Network search", black_box.history_)
        network, caption = black_box.network_, f"The network, from the tree {black_box.tree_}"
        yield Picture(caption, partial(plot_network, network), network_size(network))
    if is_neuron:
        for when, neuron in [("before", learner.ldnm_.neuron_), ("after", learner.pruned_)]:
            if neuron.n_synapses <= _MOST_SYNAPSES:
                caption = f"The neuron {when} pruning"
                yield Picture(caption, partial(plot_neuron, neuron), neuron_size(neuron))


def _learner(model: RuleEstimator) -> Any:
    return model.surrogate_ if isinstance(model, Surrogate) else model


def _progress(title: str, history: Any) -> Iterator[Picture]:
    if len(history) > 1:
        convergence = partial(plot_convergence, history)
        yield Picture(f"{title}: convergence", convergence, margins=(0.95, 0.5, 0.15, 0.2))
        if history.columns.str.startswith("crossover:").any():
            operators = partial(plot_operators, history)
            yield Picture(f"{title}: self-configuration", operators, margins=(0.6, 0.5, 1.85, 0.2))
