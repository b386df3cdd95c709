"""The built-in pipelines."""

from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from evoxai._methods import METHODS, suitable_methods
from evoxai.experiments._entry import Entry, Role
from evoxai.network import EvolvedNetworkClassifier, EvolvedNetworkRegressor
from evoxai.surrogate import SurrogateClassifier, SurrogateRegressor, TreeRuleClassifier

NEURON_PIPELINES = ("ldnm", "pruned_ldnm", "mdt")
_CART_LEAVES = 8


def built_in_pipelines(black_box_name: str, is_numeric: bool) -> list[Entry]:
    """Return the pipelines for a number or for classes, in the order in which they are shown."""
    if is_numeric:
        network = EvolvedNetworkRegressor()
        wrapper = SurrogateRegressor
        tree = DecisionTreeRegressor(max_leaf_nodes=_CART_LEAVES)
    else:
        network = EvolvedNetworkClassifier()
        wrapper = SurrogateClassifier
        tree = DecisionTreeClassifier(max_leaf_nodes=_CART_LEAVES)

    surrogates = []
    on_labels = []
    neurons: list[Entry] = []
    for name in suitable_methods(is_numeric=is_numeric):
        method = METHODS[name]
        learner = method.learner(is_numeric=is_numeric)
        if method.has_own_black_box:
            neurons.extend(Entry(view, learner, Role.NEURON) for view in NEURON_PIPELINES)
            continue
        imitation = f"{method.pipeline}_on_{black_box_name}"
        surrogates.append(Entry(imitation, wrapper(surrogate=learner), Role.SURROGATE))
        on_labels.append(Entry(f"{method.pipeline}_on_labels", learner))
    surrogates.append(Entry(f"cart_on_{black_box_name}", wrapper(surrogate=tree), Role.SURROGATE))

    entries = [Entry(black_box_name, network, Role.BLACK_BOX), *surrogates, *on_labels, *neurons]
    if not is_numeric:
        entries.append(Entry("cart", TreeRuleClassifier(tree)))
    return entries
