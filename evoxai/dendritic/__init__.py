"""The logic dendritic neuron, its pruning, and its morphology as decision trees.

Both follow the paper "Explaining a Logic Dendritic Neuron Model by Using the Morphology of Decision
Trees".
"""

from evoxai.dendritic._ldnm import LDNMClassifier
from evoxai.dendritic._mdt import MDTClassifier
from evoxai.dendritic._neuron import STATE_NAMES as STATE_NAMES
from evoxai.dendritic._neuron import DendriticModel

__all__ = ["DendriticModel", "LDNMClassifier", "MDTClassifier"]
