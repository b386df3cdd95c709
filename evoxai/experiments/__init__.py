"""Cross-validated comparisons of pipelines, and their statistics."""

from evoxai.experiments._collect import collect as collect
from evoxai.experiments._compare import compare
from evoxai.experiments._comparison import NUMERIC_NOTE as NUMERIC_NOTE
from evoxai.experiments._comparison import Comparison
from evoxai.experiments._comparison import flat_table as flat_table
from evoxai.experiments._entry import Entry as Entry
from evoxai.experiments._fold import Fold as Fold
from evoxai.experiments._labelled_table import LabelledTable as LabelledTable
from evoxai.experiments._measuring import Measuring as Measuring
from evoxai.experiments._measuring import Outcome as Outcome
from evoxai.experiments._pipelines import NEURON_PIPELINES as NEURON_PIPELINES
from evoxai.experiments._runner import Execution as Execution
from evoxai.experiments._runner import Plan as Plan
from evoxai.experiments._runner import run_folds as run_folds
from evoxai.experiments._splits import make_splits as make_splits
from evoxai.experiments._stages import DendriticStage as DendriticStage
from evoxai.experiments._stages import EstimatorStage as EstimatorStage
from evoxai.experiments._stages import Stage as Stage
from evoxai.experiments._statistics import Difference, Ranking, friedman_holm, paired_test

__all__ = ["Comparison", "Difference", "Ranking", "compare", "friedman_holm", "paired_test"]
