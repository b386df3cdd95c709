"""The sentences of ``why``. The report's calculator fills in the same ones."""

import math

from evoxai._tables import format_number
from evoxai.rules._model import AddingRules, ReadableModel, briefly, format_label

WORDING = {
    "with_probability": "{answer} (probability {probability}{remark})",
    # Competing rules
    "holds": "holds",
    "holds_in_part": "holds at {strength}",
    "decides": "Rule {number} (for {label}) {holds}",
    "agrees": "Rule {number} (for {label}) also {holds}",
    "missed": "Rule {number} (for {label}) does not hold",
    "overruled": "Rule {number} (for {label}) {holds}, but is overruled",
    "default_decides": "No rule holds, so ELSE decides.",
    "strongest_decides": "Rule {number} decides, as the strongest.",
    "first_decides": "Rule {number} decides, as the first that holds.",
    # Scorecards
    "gives": "Rule {number} gives {points}",
    "gives_against": "Against the answer, rule {number} gives {points}",
    "none_of": "none of its {points}",
    "part_of": "{part} of its {points}",
    "point_for": "{points} point for {label}",
    "points_for": "{points} points for {label}",
    "starts_from": "The card starts from {start}.",
    "leads": "Its total is {own}, against {other} for {label}.",
    "against_the_cut": "The points for {label} start at {start} and end at {end}, {side} {cut}.",
}
_USUAL_DIGITS = 4
_DIGITS_OF_A_SPREAD = 3
_MOST_DIGITS = 15


def cut_remark(model: ReadableModel) -> str:
    """Say at what probability the answer turns, unless that is at even odds."""
    if model.adds_points:
        return _card_cut_remark(model)  # type: ignore[arg-type]
    if model.threshold is None:
        return ""
    event = format_label(model.event)
    if 0 < model.threshold < 1:
        cut = f"a probability of {_as_percent(model.threshold)}"
    else:
        cut = f"a score of {format_number(model.threshold)}"
    return f" The imitated model answers {event} from {cut} on."


def _card_cut_remark(card: AddingRules) -> str:
    if not card.task.is_binary or card.cut == 0:
        return ""
    probability = card.threshold
    if probability is None:
        probability = 1 / (1 + 2 ** (-card.cut / card.points_to_double))
    event = format_label(card.event)
    return f" That cut is at a probability of {_as_percent(probability)} for {event}."


def _as_percent(share: float) -> str:
    return briefly(float(f"{100 * share:.3g}")) + "%"


def sides_of_the_cut(card: AddingRules) -> tuple[str, str]:
    """Return the words for a total that gives the event, and for one that does not."""
    is_first_class = card.scored == [0]  # A total on the cut gives the first class.
    if is_first_class:
        return "at least", "below"
    return "above", "not above"


def digits_to_tell_apart(level: float, spread: float) -> int:
    """Return how many digits show the differences among numbers that lie close to a level."""
    if not abs(level) > spread > 0:
        return _USUAL_DIGITS
    shared_digits = math.ceil(math.log10(abs(level) / spread))
    return min(max(_USUAL_DIGITS, shared_digits + _DIGITS_OF_A_SPREAD), _MOST_DIGITS)


def answer_digits(card: AddingRules) -> int:
    """Return how many digits tell a card's numbers apart."""
    reach = sum(abs(rule.points) for rule in card.rules)
    return digits_to_tell_apart(card.base[0], reach)
