"""The built-in pipelines."""

from evoxai._methods import METHODS, suitable_methods
from evoxai.experiments._cart import Cart
from evoxai.experiments._entry import Entry, Role
from evoxai.experiments._stages import NEURON_PIPELINES
from evoxai.network import EvolvedNetworkClassifier, EvolvedNetworkRegressor
from evoxai.surrogate import SurrogateClassifier, SurrogateRegressor


def built_in_pipelines(black_box_name: str, is_numeric: bool) -> list[Entry]:
    """Return the pipelines for a number or for classes, in the order in which they are shown."""
    if is_numeric:
        network = EvolvedNetworkRegressor()
        wrapper = SurrogateRegressor
    else:
        network = EvolvedNetworkClassifier()
        wrapper = SurrogateClassifier

    surrogates = []
    on_labels = []
    neurons = []
    for name in suitable_methods(is_numeric=is_numeric):
        method = METHODS[name]
        learner = method.learner(is_numeric=is_numeric)
        if method.has_own_black_box:
            neurons.extend(Entry(view, learner, Role.NEURON) for view in NEURON_PIPELINES)
            continue
        imitation = f"{method.pipeline}_on_{black_box_name}"
        surrogates.append(Entry(imitation, wrapper(surrogate=learner), Role.SURROGATE))
        on_labels.append(Entry(f"{method.pipeline}_on_labels", learner))

    entries = [Entry(black_box_name, network, Role.BLACK_BOX), *surrogates, *on_labels, *neurons]
    if not is_numeric:
        entries.append(Entry("cart", Cart()))
    return entries
