"""The user's own scores, as scikit-learn's scorers."""

from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

from joblib import wrap_non_picklable_objects
from sklearn import metrics
from sklearn.base import BaseEstimator, ClassifierMixin

from evoxai._core.types import Floats, Labels, Table
from evoxai._learning import Scorer, score_function
from evoxai._model import Model
from evoxai.experiments._metrics import CLASS_SCORES, RESERVED, SIZES

Scoring: TypeAlias = Scorer | Iterable[str] | Mapping[str, Scorer] | None

_ALWAYS_MEASURED = (*CLASS_SCORES, "r2")


def read_scoring(scoring: Scoring) -> dict[str, Scorer]:
    """Return the scorers by the names of their columns, without those that are always measured."""
    scorers = {}
    for name, scorer in _by_name(scoring).items():
        if name == scorer and name in _ALWAYS_MEASURED:
            continue
        if not isinstance(name, str) or name in RESERVED or name in SIZES:
            raise ValueError(f"scoring cannot use the name {name!r}: choose another for it.")
        if callable(scorer):
            scorers[name] = wrap_non_picklable_objects(scorer)  # It may hold a lambda.
        elif scorer in metrics.get_scorer_names():
            scorers[name] = scorer
        else:
            raise ValueError(
                f"{scorer!r} is not a scorer, such as 'f1_macro' or 'roc_auc'. "
                "sklearn.metrics.get_scorer_names() lists them."
            )
    return scorers


def apply_scorer(scorer: Scorer, model: Any, X: Table, y: Labels, classes: Labels) -> float:
    """Score a fitted model on some rows. ``classes`` are those of the whole dataset."""
    if isinstance(model, Model):
        model = _PlainClassifier(model)
    function = score_function(scorer, classes)
    return float(function(model, X, y))


def _by_name(scoring: Scoring) -> Mapping[Any, Any]:
    if scoring is None:
        return {}
    if isinstance(scoring, Mapping):
        return scoring
    if isinstance(scoring, str):
        return {scoring: scoring}
    if callable(scoring):
        return {"score": scoring}
    if isinstance(scoring, Iterable):
        names = list(scoring)
        if all(isinstance(name, str) for name in names):
            return {name: name for name in names}
    raise TypeError("scoring must be a scorer, a list of scorers' names, or a dict of scorers.")


class _PlainClassifier(ClassifierMixin, BaseEstimator):
    """A model that has no estimator, such as a pruned neuron, as the estimator a scorer needs."""

    def __init__(self, model: Model) -> None:
        self.model = model

    @property
    def classes_(self) -> Labels:
        return self.model.classes

    def predict(self, X: Table) -> Labels:
        return self.model.predict(X)

    def predict_proba(self, X: Table) -> Floats:
        return self.model.predict_proba(X)
