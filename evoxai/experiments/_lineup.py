"""From what a user asked to compare to the work of one fold."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from inspect import isfunction
from typing import Any

from joblib import wrap_non_picklable_objects
from sklearn.base import BaseEstimator

from evoxai._core.settings import check_choice
from evoxai.experiments._entry import Entry, Role
from evoxai.experiments._pipelines import built_in_pipelines
from evoxai.experiments._sizes import Sizer
from evoxai.experiments._stages import DendriticStage, EstimatorStage, Stage
from evoxai.surrogate import check_black_box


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
        self._check_names()
        if isinstance(self.size, Mapping):
            for name in self.size:
                check_choice("Each name in size", name, _names(self._own))
        elif self.size is not None and not callable(self.size):
            raise TypeError("size must be a function of a fitted model, or a dict of them by name.")

    @property
    def required(self) -> list[str]:
        """The names that the user gave, as against the defaults."""
        return [*self._named_pipelines, *_names(self._own)]

    def suits(self, is_numeric: bool) -> bool:
        """Tell whether all that the user named can learn a number, or can learn classes."""
        available = set(_names(self._built_in(is_numeric)))
        if not available.issuperset(self._named_pipelines):
            return False
        return all(entry.suits(is_numeric) for entry in self._own)

    def shows(self, name: str) -> bool:
        """Tell a pipeline that was asked for from one that only shares its stage."""
        return self.pipelines is None or name in self.required

    def stages(self, is_numeric: bool) -> list[Stage]:
        """Return the work of one fold."""
        entries = self._entries(is_numeric)
        stages = self._black_box_stages(entries, is_numeric)
        has_neuron = False
        for entry in entries:
            if entry.role is Role.ON_LABELS:
                stages.append(EstimatorStage(entry))
            elif entry.role is Role.NEURON and not has_neuron:
                stages.append(DendriticStage(entry.model))
                has_neuron = True
        _refuse_repeats([name for stage in stages for name in stage.pipelines])
        return stages

    def _check_names(self) -> None:
        known = _names(self._built_in(is_numeric=False) + self._built_in(is_numeric=True))
        for name in self._named_pipelines:
            check_choice("Each of pipelines", name, dict.fromkeys(known))
        if self.pipelines is not None and not self.required:
            raise ValueError("There is nothing to compare: name some pipelines or estimators.")
        _refuse_repeats([*self._named_pipelines, *self.surrogates, *self.estimators])

    @property
    def _named_pipelines(self) -> list[str]:
        return list(dict.fromkeys(self.pipelines or []))

    @property
    def _own(self) -> list[Entry]:
        """The user's models."""
        entries = []
        if self.black_box is not None:
            entries.append(Entry("black_box", _portable(self.black_box), Role.BLACK_BOX))
        for name, model in self.surrogates.items():
            entries.append(Entry(name, model, Role.SURROGATE))
        for name, model in self.estimators.items():
            entries.append(Entry(name, model))
        return entries

    def _built_in(self, is_numeric: bool) -> list[Entry]:
        if self.black_box is None:
            return built_in_pipelines("network", is_numeric)
        return built_in_pipelines("black_box", is_numeric)

    def _entries(self, is_numeric: bool) -> list[Entry]:
        """Return the chosen built-in pipelines, then those of the user's that suit the target."""
        # A default gives way to a user's model of its name, so that the defaults can grow.
        taken = _names(self._own)
        entries = []
        for entry in self._built_in(is_numeric):
            if self.shows(entry.name) and entry.name not in taken:
                entries.append(entry)
        entries.extend(entry for entry in self._own if entry.suits(is_numeric))
        return [entry._replace(sizer=self._sizer(entry)) for entry in entries]

    def _black_box_stages(self, entries: list[Entry], is_numeric: bool) -> list[Stage]:
        """Return the one stage of the black box and its surrogates, or none."""
        surrogates = _in_role(entries, Role.SURROGATE)
        black_boxes = _in_role(entries, Role.BLACK_BOX)
        if surrogates and self.black_box is None:  # They need the network, shown or not.
            black_boxes = _in_role(self._built_in(is_numeric), Role.BLACK_BOX)
        return [EstimatorStage(black_box, surrogates) for black_box in black_boxes]

    def _sizer(self, entry: Entry) -> Sizer | None:
        """Return the user's function for an entry's size, if there is one."""
        if isinstance(self.size, Mapping):
            return _portable(self.size.get(entry.name))
        if entry.name in self.estimators or entry.name in self.surrogates:
            return _portable(self.size)
        return None


def _names(entries: list[Entry]) -> list[str]:
    return [entry.name for entry in entries]


def _in_role(entries: list[Entry], role: Role) -> list[Entry]:
    return [entry for entry in entries if entry.role is role]


def _refuse_repeats(names: list[str]) -> None:
    for name in names:
        if names.count(name) > 1:
            raise ValueError(f"The name {name!r} is taken by another pipeline.")


def _portable(part: Any) -> Any:
    """Let a lambda reach any kind of worker, and be a part of a checkpoint's key."""
    if isfunction(part):
        return wrap_non_picklable_objects(part)
    return part
