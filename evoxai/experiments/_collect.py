"""From the outcomes of all fits to a comparison."""

import warnings
from collections.abc import Sequence

import pandas as pd

from evoxai.experiments._comparison import Comparison
from evoxai.experiments._metrics import (
    CLASS_SCORES,
    COSTS,
    DETAILS,
    FIDELITIES,
    KEYS,
    NUMBER_SCORES,
    SIZES,
)
from evoxai.experiments._runner import FoldResult

_TEXTS = ("columns", "model", "error")


def collect(results: list[FoldResult], scorers: Sequence[str] = ()) -> Comparison:
    """Make a comparison, and warn of what went wrong. ``scorers`` names the user's own scores."""
    for message in _warnings(results):
        warnings.warn(message, stacklevel=3)
    rows = pd.DataFrame([result.to_row() for result in results])

    scores: list[str] = []
    if not all(result.is_numeric for result in results):
        scores.extend(CLASS_SCORES)
    if any(result.is_numeric for result in results):
        scores.extend(NUMBER_SCORES)
    usual = [*scores, *scorers, *FIDELITIES, *SIZES]
    own_sizes = rows.columns.difference([*KEYS, *usual, *COSTS, *DETAILS], sort=False)
    measures = [*usual, *own_sizes, *COSTS]

    types = {"size": "Int64"} | dict.fromkeys(measures, float) | dict.fromkeys(_TEXTS, object)
    folds = rows.reindex(columns=[*KEYS, *measures, *DETAILS]).astype(types)
    if folds["size"].isna().all():
        folds = folds.drop(columns="size")
    return Comparison(folds, tuple(results), tuple(scorers))


def _warnings(results: list[FoldResult]) -> list[str]:
    outcomes = [result.outcome for result in results]
    messages = []
    errors = [outcome.measures["error"] for outcome in outcomes if outcome.has_failed]
    if errors:
        messages.append(
            f"{len(errors)} of {len(results)} fits failed. The first error: {errors[0]}"
        )
    for outcome in outcomes:
        messages.extend(outcome.warnings)
    return list(dict.fromkeys(messages))
