"""The tables of cut-offs and of calibration, with the rules beside any other model."""

import pandas as pd

from evoxai._tables import format_number
from evoxai.report._verdict._printing import TextTable, format_share
from evoxai.report._verdict._truth import RULES, AgainstTruth
from evoxai.rules._evidence import Ranking
from evoxai.rules._model import format_label


def probability_tables(truth: AgainstTruth) -> list[TextTable]:
    """Return both tables, if the rules have probabilities for an event."""
    if truth.own.ranking is None or not truth.rules.has_probabilities:
        return []
    others = {}
    for who, performance in truth.performances.items():
        if who != RULES and performance.ranking is not None:
            others[who] = performance.ranking
    event = format_label(truth.event)
    calibration = _calibration(truth.own.ranking, others, event, truth.rules.probability_meaning)
    return [_cutoffs(truth.own.ranking, others, event), calibration]


def _cutoffs(own: Ranking, others: dict[str, Ranking], event: str) -> TextTable:
    """Compare at equal shares of flagged rows, since two models' probabilities need not agree."""
    cutoffs = own.cutoffs()
    parts = [_format_cutoffs(RULES, cutoffs)]
    key = f"A row is flagged if its probability of {event} is at least the cut."
    for who, ranking in others.items():
        parts.append(_format_cutoffs(who, ranking.cutoffs(cutoffs["flagged"].to_numpy())))
        key += f" The cuts of the {who} flag about as many rows."
    title = f"Cut-offs for {event}, against the true labels"
    return TextTable(title, pd.concat(parts, axis=1), key)


def _format_cutoffs(who: str, cutoffs: pd.DataFrame) -> pd.DataFrame:
    cells = cutoffs[["flagged", "sensitivity", "precision"]].map(format_share)
    cells.insert(0, f"{who} cut", cutoffs["cutoff"].map(format_number))
    return cells.rename(columns=str.capitalize)


def _calibration(own: Ranking, others: dict[str, Ranking], event: str, meaning: str) -> TextTable:
    parts = []
    for who, ranking in ({RULES: own} | others).items():
        groups = ranking.calibration()
        cells = {
            f"{who.capitalize()} probability": groups["probability"].map(format_share),
            f"Truly {event}": groups["observed"].map(format_share),
            "Rows": groups["rows"].map("{:,}".format),
        }
        parts.append(pd.DataFrame(cells))
    key = f"Each line is a group of rows, with its mean probability of {event}. {meaning}"
    cells = pd.concat(parts, axis=1).fillna("")
    return TextTable("Calibration, against the true labels", cells, key)
