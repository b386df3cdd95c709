"""From what a user asked to compare to the work of one fold."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from evoxai._core.settings import check_choice
from evoxai.experiments._entry import Entry, Role
from evoxai.experiments._equal_terms import at_each_size, is_factory
from evoxai.experiments._pipelines import built_in_pipelines
from evoxai.experiments._portable import portable
from evoxai.experiments._sizes import Sizer
from evoxai.experiments._stages import DendriticStage, EstimatorStage, Stage
from evoxai.surrogate import check_black_box, check_n_queries


@dataclass(frozen=True)
class Lineup:
    """What a user asked to compare. Each model runs on the targets of its own kind."""

    pipelines: Sequence[str] | None
    estimators: Mapping[str, Any]
    surrogates: Mapping[str, Any]
    black_box: Any
    size: Sizer | Mapping[str, Sizer] | None
    sizes: Sequence[int]
    n_queries: int | None

    def __post_init__(self) -> None:
        for argument, models in [("estimators", self.estimators), ("surrogates", self.surrogates)]:
            if not isinstance(models, Mapping):
                raise TypeError(f"{argument} must be a dict from names to estimators.")
        for name, model in self.surrogates.items():
            if is_factory(model) and not self.sizes:
                raise TypeError(f"The surrogate {name!r} is a function of the size: give sizes.")
        if self.black_box is not None:
            check_black_box(self.black_box)
        check_n_queries(self.n_queries)
        if not (self.size is None or callable(self.size) or isinstance(self.size, Mapping)):
            raise TypeError(
                "size must be a function of a fitted model, or a dict of them by name. To limit "
                "the number of conditions, give sizes."
            )
        self._check_names()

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
        if name in self.required:
            return True
        if name.startswith("cart_on_") and not self.sizes:  # By default it only joins the curves.
            return False
        return self.pipelines is None

    def stages(self, is_numeric: bool) -> list[Stage]:
        """Return the work of one fold."""
        entries = self._entries(is_numeric)
        stages = self._black_box_stages(entries, is_numeric)
        neuron = _in_role(entries, Role.NEURON)
        for entry in entries:
            if entry.role is Role.ON_LABELS:
                stages.append(EstimatorStage(entry))
            elif entry.role is Role.NEURON and entry is neuron[0]:  # They all share one fit.
                stages.append(DendriticStage({member.name: member for member in neuron}))
        staged = [entry for stage in stages for entry in stage.entries]
        first_sizes = [None, *self.sizes[:1]]  # Each pipeline then counts once.
        _refuse_repeats([entry.name for entry in staged if entry.size in first_sizes])
        return stages

    def _check_names(self) -> None:
        built_in = _names(self._built_in(is_numeric=False) + self._built_in(is_numeric=True))
        for name in self._named_pipelines:
            check_choice("Each of pipelines", name, built_in)
        if self.pipelines is not None and not self.required:
            raise ValueError("There is nothing to compare: name some pipelines or estimators.")
        _refuse_repeats([*self._named_pipelines, *self.surrogates, *self.estimators])
        if isinstance(self.size, Mapping):
            shown = [name for name in built_in if self.shows(name)]
            for name in self.size:
                check_choice("Each name in size", name, dict.fromkeys(shown + self.required))

    @property
    def _named_pipelines(self) -> list[str]:
        return list(dict.fromkeys(self.pipelines or []))

    @cached_property
    def _own(self) -> list[Entry]:
        """The user's models, at each size."""
        entries = []
        if self.black_box is not None:
            entries.append(Entry("black_box", portable(self.black_box), Role.BLACK_BOX))
        for name, model in self.surrogates.items():
            entries.extend(at_each_size(Entry(name, model, Role.SURROGATE), self.sizes))
        for name, model in self.estimators.items():
            entries.extend(at_each_size(Entry(name, model), self.sizes))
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
            if not self.shows(entry.name) or entry.name in taken:
                continue
            if entry.name == "mdt" and self.sizes:  # Each size needs a fit of its own.
                entry = entry._replace(role=Role.ON_LABELS)
            if entry.role is Role.NEURON:
                entries.append(entry)
            else:
                entries.extend(at_each_size(entry, self.sizes))
        entries.extend(entry for entry in self._own if entry.suits(is_numeric))
        return [entry._replace(sizer=self._sizer(entry)) for entry in entries]

    def _black_box_stages(self, entries: list[Entry], is_numeric: bool) -> list[Stage]:
        """Return the one stage of the black box and its surrogates, or none."""
        surrogates = _in_role(entries, Role.SURROGATE)
        black_boxes = _in_role(entries, Role.BLACK_BOX)
        if surrogates and not black_boxes and self.black_box is None:
            # They need the network, though it is not shown.
            black_boxes = _in_role(self._built_in(is_numeric), Role.BLACK_BOX)
        return [EstimatorStage(black_box, surrogates, self.n_queries) for black_box in black_boxes]

    def _sizer(self, entry: Entry) -> Sizer | None:
        """Return the user's function for an entry's size, if there is one."""
        if isinstance(self.size, Mapping):
            return portable(self.size.get(entry.name))
        if entry.role is Role.BLACK_BOX:
            return None
        return portable(self.size)


def _names(entries: list[Entry]) -> list[str]:
    return list(dict.fromkeys(entry.name for entry in entries))


def _in_role(entries: list[Entry], role: Role) -> list[Entry]:
    return [entry for entry in entries if entry.role is role]


def _refuse_repeats(names: list[str]) -> None:
    for name in names:
        if names.count(name) > 1:
            raise ValueError(f"The name {name!r} is taken by another pipeline.")
