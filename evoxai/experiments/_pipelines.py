"""The built-in pipelines, and the stages that a comparison needs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from inspect import isfunction
from typing import Any

from joblib import wrap_non_picklable_objects
from sklearn.base import BaseEstimator, is_classifier, is_regressor

from evoxai._core.settings import check_choice
from evoxai.dendritic import MDTClassifier
from evoxai.experiments._cart import Cart
from evoxai.experiments._sizes import Sizer
from evoxai.experiments._stages import DendriticStage, EstimatorStage, Stage
from evoxai.fuzzy import FuzzyRuleClassifier
from evoxai.network import EvolvedNetworkClassifier, EvolvedNetworkRegressor
from evoxai.rule_list import RuleListClassifier
from evoxai.scorecard import ScorecardClassifier, ScorecardRegressor
from evoxai.surrogate import SurrogateClassifier, SurrogateRegressor, check_black_box

# A name that ends in "_on_network" imitates the network. The three of one neuron share a fit.
# A classifier and a regressor may have one name, since each runs only on targets of its kind.
PIPELINES: list[tuple[str, BaseEstimator]] = [
    ("network", EvolvedNetworkClassifier()),
    ("rules_on_network", SurrogateClassifier()),
    ("list_on_network", SurrogateClassifier(surrogate=RuleListClassifier())),
    ("scorecard_on_network", SurrogateClassifier(surrogate=ScorecardClassifier())),
    ("rules_on_labels", FuzzyRuleClassifier()),
    ("list_on_labels", RuleListClassifier()),
    ("scorecard_on_labels", ScorecardClassifier()),
    ("ldnm", MDTClassifier()),
    ("pruned_ldnm", MDTClassifier()),
    ("mdt", MDTClassifier()),
    ("cart", Cart()),
    ("network", EvolvedNetworkRegressor()),
    ("scorecard_on_network", SurrogateRegressor()),
    ("scorecard_on_labels", ScorecardRegressor()),
]


@dataclass(frozen=True)
class Lineup:
    """What a user asked to compare. Each model runs on the targets of its own kind."""

    pipelines: Sequence[str] | None
    estimators: Mapping[str, BaseEstimator]
    surrogates: Mapping[str, BaseEstimator]
    black_box: Any
    size: Sizer | Mapping[str, Sizer] | None

    def __post_init__(self) -> None:
        for argument, models in [("estimators", self.estimators), ("surrogates", self.surrogates)]:
            if not isinstance(models, Mapping):
                raise TypeError(f"{argument} must be a dict from names to estimators.")
        if self.black_box is not None:
            check_black_box(self.black_box)
        for name in self.pipelines or []:
            check_choice("Each of pipelines", name, dict(self._built_in))
        if self.pipelines is not None and not self.required:
            raise ValueError("There is nothing to compare: name some pipelines or estimators.")
        _refuse_repeats([*dict.fromkeys(self.pipelines or []), *self.surrogates, *self.estimators])
        if isinstance(self.size, Mapping):
            for name in self.size:
                check_choice("Each name in size", name, self._own)
        elif not (self.size is None or callable(self.size)):
            raise TypeError("size must be a function of a fitted model, or a dict of them by name.")

    @property
    def required(self) -> list[str]:
        """The names that the user gave, as against the defaults."""
        return [*(self.pipelines or []), *self._own]

    def suits(self, is_numeric: bool) -> bool:
        """Tell whether all that the user named can learn a number, or can learn classes."""
        built_in = {name for name, model in self._built_in if _suits(model, is_numeric)}
        is_served = all(_suits(model, is_numeric) for model in self._own.values())
        return is_served and built_in.issuperset(self.pipelines or [])

    def stages(self, is_numeric: bool) -> list[Stage]:
        """Return the work of one fold."""
        known = {name: model for name, model in self._built_in if _suits(model, is_numeric)}
        chosen = {name: model for name, model in known.items() if self._is_chosen(name)}
        own = {name: model for name, model in self._own.items() if _suits(model, is_numeric)}
        imitations = {
            name: model for name, model in (chosen | own).items() if name in self._imitations
        }
        stages: list[Stage] = []
        oracle = (known if self.black_box is None else own).get(self._oracle)
        if oracle is not None and (imitations or self._oracle in chosen or self._has_black_box):
            sizers = self._sizers([self._oracle, *imitations])
            stages.append(EstimatorStage(self._oracle, _portable(oracle), imitations, sizers))
        for name, model in chosen.items():
            is_staged = any(name in stage.pipelines for stage in stages)
            if not (is_staged or name == self._oracle or name in imitations):
                is_neuron = isinstance(model, MDTClassifier)
                stages.append(DendriticStage(model) if is_neuron else EstimatorStage(name, model))
        stages += [
            EstimatorStage(name, model, sizers=self._sizers([name]))
            for name, model in self.estimators.items()
            if name in own
        ]
        _refuse_repeats([name for stage in stages for name in stage.pipelines])
        return stages

    def shows(self, name: str) -> bool:
        """Tell a pipeline that was asked for from one that only shares its stage."""
        return name in self._own or self._is_chosen(name)

    @property
    def _has_black_box(self) -> bool:
        return self.black_box is not None

    @property
    def _oracle(self) -> str:
        return "black_box" if self._has_black_box else "network"

    @property
    def _built_in(self) -> list[tuple[str, BaseEstimator]]:
        return [(name.replace("network", self._oracle), model) for name, model in PIPELINES]

    @property
    def _own(self) -> dict[str, Any]:
        black_box = {self._oracle: self.black_box} if self._has_black_box else {}
        return black_box | {**self.surrogates, **self.estimators}

    @property
    def _imitations(self) -> list[str]:
        names = filter(self._is_chosen, dict(self._built_in))
        return [
            *(name for name in names if name.endswith(f"_on_{self._oracle}")),
            *self.surrogates,
        ]

    def _is_chosen(self, name: str) -> bool:
        """Let a default give way to a user's model of its name, so that the defaults can grow."""
        return name not in self._own and (self.pipelines is None or name in self.pipelines)

    def _sizers(self, names: list[str]) -> dict[str, Sizer]:
        learners = [*self.estimators, *self.surrogates] if self.size else []
        sizers = self.size if isinstance(self.size, Mapping) else dict.fromkeys(learners, self.size)
        return {name: _portable(sizers[name]) for name in names if name in sizers}


def _refuse_repeats(names: list[str]) -> None:
    if repeated := [name for name in names if names.count(name) > 1]:
        raise ValueError(f"The name {repeated[0]!r} is taken by another pipeline.")


def _suits(model: object, is_numeric: bool) -> bool:
    """Trust a model that does not say what it predicts, such as a function."""
    is_other_kind = is_classifier if is_numeric else is_regressor
    return not (hasattr(model, "__sklearn_tags__") and is_other_kind(model))


def _portable(part: Any) -> Any:
    """Let a lambda reach any kind of worker, and be a part of a checkpoint's key."""
    return wrap_non_picklable_objects(part) if isfunction(part) else part
