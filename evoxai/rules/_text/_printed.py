"""What the printed forms of all rules share."""

from typing import NamedTuple

from evoxai._tables import format_number
from evoxai.rules._model import ReadableModel, format_label

TERMS_HEADING = "Terms (each fades linearly between its two numbers):"
HOW_TO_READ_A_LIST = "The first rule that holds decides. ELSE applies where none does."
HOW_TO_READ_FUZZY_RULES = (
    "For a quick answer, take the first rule whose numbers in brackets hold. For the exact one:",
    "A rule is as strong as its weakest condition. The strongest rule wins, the earlier on a tie.",
    "ELSE applies where no rule holds at all.",
)
THE_TOTAL_ANSWERS = "The total is the answer."
THE_MOST_POINTS_ANSWER = "The class with the most points is the answer, the earlier on a tie."
HOW_TO_READ_RAMPS = (
    "In brackets: no points at the first number, all at the second, and a fair share between."
)
HOW_TO_READ_AND = "With AND, the smallest share counts."

# `parse` skips these. One that is no longer printed must stay, for the sake of older printouts.
FIXED_SENTENCES = {
    TERMS_HEADING,
    HOW_TO_READ_A_LIST,
    *HOW_TO_READ_FUZZY_RULES,
    THE_TOTAL_ANSWERS,
    THE_MOST_POINTS_ANSWER,
    HOW_TO_READ_RAMPS,
    HOW_TO_READ_AND,
}


class PrintedRule(NamedTuple):
    """A rule in words. ``ELSE`` and a card's ``START`` have no number and no conditions."""

    number: int | None
    opening: str
    conditions: list[str]
    outcome: str
    remark: str = ""  # what the rule does, if a quick reading would not show it

    @property
    def premise(self) -> str:
        """The conditions on one line, or the opening word if there are none."""
        return " AND ".join(self.conditions) or self.opening


def event_lines(model: ReadableModel) -> list[str]:
    """Say which class was named as the event, and where its probability was cut."""
    if model.threshold is not None:
        event = format_label(model.event)
        measure = "probability of" if 0 < model.threshold < 1 else "score for"
        cut = format_number(model.threshold)
        return [f"Here {event} means that the imitated model's {measure} {event} is {cut} or more."]
    if model.positive is not None:
        return [f"The event of interest is {format_label(model.positive)}."]
    return []
