"""Giving fitted rules the summaries of their training rows, which ``check`` compares with."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from evoxai._core.types import Floats, Integers, Table
from evoxai._tables import Profile, TableSummary, TrainingSet, as_column, name_of
from evoxai.rules._evidence import LabelCodes, rule_figures
from evoxai.rules._model import ReadableModel, Source, TrainingSummary

_MOST_ROWS = 50_000  # A share is then known to within half a percentage point.


class _Rows(NamedTuple):
    """Real training rows, encoded, with their ``targets``: numbers, or positions of classes."""

    values: Floats
    targets: Floats
    counts: Floats


def summarize(models: list[Any], data: TrainingSet, source: Source) -> list[Any]:
    """Return copies of models that were fitted to these rows, with their summaries."""
    real = _sample(np.flatnonzero(data.is_real))
    targets = data.labels.astype(float) if data.numbers is None else data.numbers
    rows = _Rows(data.values[:, real], targets[real], data.real_counts[real])
    table = TableSummary.measure(data.schema.columns, rows.values, rows.counts)
    is_reweighted = _is_reweighted(data, real)
    summarized = []
    for model in models:
        training = TrainingSummary(
            source=source,
            is_reweighted=is_reweighted,
            has_truth=not data.is_imitation,
            target_name=None,
            answers=_answer_profile(model, rows),
            **_figures(model, rows),
        )
        schema = replace(model.schema, summary=table)
        summarized.append(replace(model, schema=schema, training=training))
    return summarized


def with_truth(models: list[Any], X: Table, y: ArrayLike) -> list[Any]:
    """Return copies of summarised models, whose figures are against these true targets."""
    first = models[0]
    values = first.schema.encode(X, {column for model in models for column in model.used})
    sample = _sample(np.arange(values.shape[1]))
    targets = as_column(y, values.shape[1])[sample]
    are_comparable = targets.dtype.kind in "biuf"
    if first.task.is_classification:
        targets = LabelCodes(first.classes).encode(targets)
        are_comparable = bool((targets < len(first.classes)).any())
    if not are_comparable:  # The imitated model answers in other terms, such as a score for labels.
        return models
    rows = _Rows(values[:, sample], targets.astype(float), np.ones(len(sample)))
    return [_with(model, has_truth=True, **_figures(model, rows)) for model in models]


def with_target_name(models: list[Any], y: Any) -> list[Any]:
    """Return copies of summarised models that know the target's name, if it has one."""
    if getattr(y, "name", None) is None:
        return models
    return [_with(model, target_name=name_of(y.name)) for model in models]


def _with(model: Any, **fields: Any) -> Any:
    return replace(model, training=replace(model.training, **fields))


def _is_reweighted(data: TrainingSet, rows: Integers) -> bool:
    """Tell whether weights have shifted the classes' shares."""
    by_weight = np.bincount(data.labels[rows], data.weights[rows])
    by_count = np.bincount(data.labels[rows], data.real_counts[rows])
    return not np.allclose(by_weight / by_weight.sum(), by_count / by_count.sum(), rtol=0.05)


def _figures(model: Any, rows: _Rows) -> dict[str, Any]:
    shares, precisions = rule_figures(model.claims(rows.values), rows.targets, rows.counts)
    mean_answer = np.nan
    mean_target = np.nan
    if model.task.is_regression:
        mean_answer = float(np.average(model.answers(rows.values), weights=rows.counts))
        mean_target = float(np.average(rows.targets, weights=rows.counts))
    return {
        "shares": tuple(shares.tolist()),
        "precisions": tuple(precisions.tolist()),
        "mean_answer": mean_answer,
        "mean_target": mean_target,
    }


def _answer_profile(model: ReadableModel, rows: _Rows) -> Profile:
    answers = model.answers(rows.values)
    if model.task.is_regression:
        return Profile.of_numbers(answers, rows.counts)
    codes = LabelCodes(model.classes).encode(answers)
    return Profile.of_codes(codes, rows.counts, len(model.classes))


def _sample(rows: Integers) -> Integers:
    if len(rows) <= _MOST_ROWS:
        return rows
    return np.sort(np.random.default_rng(0).choice(rows, _MOST_ROWS, replace=False))
