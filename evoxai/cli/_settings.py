"""The flags of ``evoxai explain`` as the settings of estimators."""

import sys
from argparse import Namespace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from evoxai._storage import read_rules
from evoxai.cli._problem import Problem
from evoxai.cli._reading import Sheet
from evoxai.surrogate import Event, refuse_for_numbers, wish_for_classes

_DIRECTIONS = {"1": 1, "+1": 1, "up": 1, "-1": -1, "down": -1}


def check_flags(problem: Problem, arguments: Namespace) -> None:
    """Refuse flags that do not suit the target, before any work is done."""
    if problem.is_numeric:
        subject = "The target"
        if problem.black_box is not None:
            subject = "The answer of the black box"
        class_weight = run_settings(arguments).get("class_weight")
        wish = wish_for_classes(arguments.method, class_weight, arguments.positive)
        refuse_for_numbers(wish, subject)
    if problem.black_box is not None or problem.y is None:
        return
    if arguments.positive is not None:
        Event(arguments.positive).position_in(np.unique(problem.y))
    if problem.threshold is None:
        return
    if problem.y.nunique() != 2:
        raise ValueError(
            f"--threshold needs two classes, and the target has {problem.y.nunique()}."
        )
    if arguments.direct:
        raise ValueError("With --direct, --threshold cuts a column of numbers, not of classes.")


def run_settings(arguments: Namespace) -> dict[str, Any]:
    """Collect the settings that learners and surrogates share."""
    settings = {
        "random_state": arguments.seed,
        "n_jobs": arguments.jobs,
        "max_time": arguments.max_time,
        "verbose": sys.stderr.isatty(),
    }
    if arguments.balanced:
        settings["class_weight"] = "balanced"
    return settings


def surrogate_settings(train: Problem, arguments: Namespace) -> dict[str, Any]:
    """Collect the settings of a surrogate that the flags give."""
    settings: dict[str, Any] = {}
    if arguments.positive is not None:
        settings["positive"] = arguments.positive
    if train.threshold is not None:
        settings["threshold"] = train.threshold
    if arguments.exclude:
        settings["exclude"] = [Sheet(train.X).find(name) for name in arguments.exclude]
    if arguments.monotone:
        settings["monotone"] = dict(_parse_monotone(train.X, wish) for wish in arguments.monotone)
    return settings


def learner_settings(arguments: Namespace) -> dict[str, tuple[str, Any]]:
    """Return, by flag, the name and the value of each setting of a learner that is given."""
    settings: dict[str, tuple[str, Any]] = {}
    if arguments.min_support is not None:
        settings["--min-support"] = ("min_support", arguments.min_support)
    if arguments.start is not None:
        settings["--start"] = ("start", _rules_in(arguments.start))
    if arguments.keep is not None:
        settings["--keep"] = ("keep", _rules_in(arguments.keep))
    return settings


def _parse_monotone(X: pd.DataFrame, wish: str) -> tuple[str, int]:
    name, _, direction = wish.rpartition("=")
    direction = direction.strip().lower()
    if not name or direction not in _DIRECTIONS:
        raise ValueError(f"--monotone takes COLUMN=1 or COLUMN=-1, not {wish!r}.")
    return Sheet(X).find(name), _DIRECTIONS[direction]


def _rules_in(path: Path) -> Any:
    """Return a model file's rules, or text for the learner to parse, since it may lack an ELSE."""
    if path.suffix.lower() == ".json":
        rules = read_rules(path)
        if rules is None:
            raise ValueError(f"{path} holds no rules.")
        return rules
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise ValueError(f"{path} cannot be read as rules. Save it as UTF-8 text.") from error
