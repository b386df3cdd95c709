"""Reading the line that names the event."""

from typing import Any, NamedTuple

from evoxai._core.types import Labels
from evoxai.rules._model import format_label, read_text
from evoxai.rules._parsing._syntax import A_NUMBER, match_parts, mistake, read_number

_NAMED = r"the event of interest is (.+)\."
_CUT = (
    r"here .+ means that the imitated model's (?:probability of|score for) "
    rf"(.+) is {A_NUMBER} or more\."
)


class WrittenEvent(NamedTuple):
    """The event's class as it is written, and where its probability was cut."""

    line: int
    label: str
    threshold: float | None = None

    def among(self, classes: Labels) -> Any:
        """Return the class that is meant."""
        for label in classes.tolist():
            if read_text(format_label(label)) == read_text(self.label):
                return label
        raise mistake(self.line, f"the event must be one of the classes {classes.tolist()}.")


def read_event(text: str, line: int) -> WrittenEvent | None:
    """Read a line that names the event, if it is one."""
    parts = match_parts(_CUT, text)
    if parts:
        return WrittenEvent(line, parts[0], read_number(parts[1], line))
    parts = match_parts(_NAMED, text)
    if parts:
        return WrittenEvent(line, parts[0])
    return None
