"""The figures that tell about a fitted model, drawn without pyplot's global state."""

import io
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import pandas as pd
from matplotlib.figure import Figure

from evoxai._core.types import Table
from evoxai.dendritic import MDTClassifier
from evoxai.network import EvolvedNetworkClassifier
from evoxai.report._charts import plot_convergence, plot_front, plot_operators, plot_terms
from evoxai.report._dendrites import neuron_size, plot_neuron, plot_trees, trees_size
from evoxai.report._network import network_size, plot_network
from evoxai.report._scorecard import plot_scorecard
from evoxai.rules import Scorecard
from evoxai.rules._estimator import RuleEstimator
from evoxai.surrogate._base import Surrogate

_CHART = (5.2, 3.2)
_MAX_MARKS = 2_000  # A neuron with more synapses makes no readable picture.


class Picture(NamedTuple):
    """A caption, a plot that needs only its ``ax``, and its size in inches."""

    caption: str
    plot: Callable[..., object]
    size: tuple[float, float] = _CHART

    def render(self, file_format: str) -> bytes:
        """Draw the plot as ``svg`` or ``png``."""
        figure, file = Figure(self.size, layout="constrained"), io.BytesIO()
        self.plot(ax=figure.add_subplot())
        # Without the date and the library's address, equal plots make equal files.
        metadata = {"Date": None, "Creator": None} if file_format == "svg" else {"Software": None}
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing")
            figure.savefig(file, format=file_format, dpi=110, metadata=metadata)
        return file.getvalue()


def rule_pictures(model: RuleEstimator, X: Table) -> Iterator[Picture]:
    """Show what the rules mean."""
    rules = model.rules_
    if isinstance(rules, Scorecard):
        yield Picture(
            "The points", partial(plot_scorecard, rules, X), (9, 1.6 + 0.35 * rules.n_conditions)
        )
        return
    for column in rules.terms()["column"].unique():
        yield Picture(f"The terms of {column}", partial(plot_terms, rules, column, X), (5.2, 2.6))
    if rules.n_rules and not rules.is_fuzzy:
        yield Picture("The rules as trees", partial(plot_trees, rules), trees_size(rules))


def search_pictures(model: RuleEstimator) -> Iterator[Picture]:
    """Show the trade-off, what the rules imitate, and how each search went."""
    yield Picture("Fidelity at each size", partial(plot_front, model.front_, model.rules_))
    learner = model.surrogate_ if isinstance(model, Surrogate) else model
    black_box = getattr(model, "black_box_", None)
    yield from _progress(
        "Rule search" if "loss" not in learner.history_ else "Neuron", learner.history_
    )
    if isinstance(black_box, EvolvedNetworkClassifier):
        yield from _progress("Network search", black_box.history_)
        network = black_box.network_
        caption = f"The network, from the tree {black_box.tree_}"
        yield Picture(caption, partial(plot_network, network), network_size(network))
    if isinstance(learner, MDTClassifier):
        for when, neuron in [("before", learner.ldnm_.neuron_), ("after", learner.pruned_)]:
            if neuron.n_synapses <= _MAX_MARKS:
                caption = f"The neuron {when} pruning"
                yield Picture(caption, partial(plot_neuron, neuron), neuron_size(neuron))


def _progress(title: str, history: pd.DataFrame) -> Iterator[Picture]:
    if len(history) > 1:
        yield Picture(f"{title}: convergence", partial(plot_convergence, history))
        if history.columns.str.startswith("crossover:").any():
            yield Picture(f"{title}: self-configuration", partial(plot_operators, history))
