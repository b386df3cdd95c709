"""The page's first sentence: how far to trust the rules. Its bold figure is never a fidelity."""

from typing import NamedTuple

import numpy as np

from evoxai.report._verdict import Scores, format_share, three_digits
from evoxai.rules._model import count_noun, format_label


class Headline(NamedTuple):
    """A sentence in three parts, of which the middle one is stressed."""

    before: str
    stressed: str
    after: str


def headline(scores: Scores) -> Headline:
    """Lead with the truth where it is known, and else say that it is not."""
    opening = f"On {count_noun(len(scores.own), 'held-out row')}, these rules "
    if scores.truth is None:
        unknown = "how often they are right was not measured"
        if scores.is_numeric:
            unknown = "how close they come to the truth was not measured"
        return Headline(f"{opening}{_following(scores)}; ", unknown, ".")

    ending = "."
    if scores.is_imitation:
        ending = f", and {_following(scores)}."
    if scores.is_numeric:
        error = np.median(np.abs(scores.own - scores.truth))
        guess_error = np.median(np.abs(scores.truth.mean() - scores.truth))
        stressed = f"within {three_digits(error)} of the true value"
        guess = f" (always giving the mean: {three_digits(guess_error)})"
        return Headline(f"{opening}were typically ", stressed, guess + ending)

    assert scores.against_truth is not None
    own = scores.against_truth.own
    commonest = format_label(own.by_class["rows"].idxmax())
    stressed = f"right {format_share(own.scores['accuracy'])} of the time"
    guess = f" (always answering {commonest}: {format_share(own.scores['baseline'])})"
    return Headline(f"{opening}were ", stressed, guess + ending)


def _following(scores: Scores) -> str:
    """Say how closely the rules follow the model that they imitate."""
    if scores.is_numeric:
        error = three_digits(scores.evidence.typical_error)
        return f"typically came within {error} of the {scores.oracle}'s number"
    return f"agreed with the {scores.oracle} on {format_share(scores.evidence.fidelity)}"
