"""The table from a scorecard's total to its risk."""

import itertools

import numpy as np
import pandas as pd

from evoxai._tables import format_number
from evoxai.rules._model import AddingRules, format_label

_PRINTED_TOTALS = 14  # as many as fit on a line


def risks_at_round_totals(card: AddingRules, max_rows: int) -> pd.DataFrame:
    """Tabulate the event's probability, across the totals that can occur."""
    points = np.array([rule.points for rule in card.rules])
    lowest = card.base[0] + points[points < 0].sum()
    highest = card.base[0] + points[points > 0].sum()
    step = _round_step(lowest, highest, max_rows)
    multiples = np.arange(np.floor(lowest / step), np.ceil(highest / step) + 1)
    totals = multiples * step + 0.0  # Adding zero turns -0.0 into 0.0.
    (event,) = card.scored
    risks = card.probabilities_of(totals[None])[:, event]
    return pd.DataFrame({"total": totals, "probability": risks})


def printed_risks(card: AddingRules) -> pd.DataFrame:
    """Format a few totals and their risks."""
    risks = risks_at_round_totals(card, _PRINTED_TOTALS)
    totals = [format_number(total) for total in risks["total"]]
    chances = [_format_risk(risk) for risk in risks["probability"]]
    return pd.DataFrame({"Total": totals, f"Chance of {format_label(card.event)}": chances})


def risk_lines(card: AddingRules) -> list[str]:
    """Print the totals on one line, and their risks below them."""
    table = printed_risks(card)
    cell_width = max(map(len, table.to_numpy().flat)) + 2
    heading_width = max(map(len, table.columns)) + 1
    lines = []
    for heading, cells in table.items():
        aligned = "".join(cell.rjust(cell_width) for cell in cells)
        lines.append(f"{heading}:".ljust(heading_width) + aligned)
    return lines


def _round_step(lowest: float, highest: float, max_rows: int) -> float:
    """Return the least of 1, 2, 5, 10, 20 ... that spans a range in few enough rows."""
    step = 1.0
    growth = itertools.cycle([2, 2.5, 2])
    while np.ceil(highest / step) - np.floor(lowest / step) >= max_rows:
        step *= next(growth)
    return step


def _format_risk(risk: float) -> str:
    if risk < 0.005:
        return "<1%"
    if risk > 0.995:
        return ">99%"
    return f"{risk:.0%}"
