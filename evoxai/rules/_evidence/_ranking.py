"""How well probabilities rank and foretell an event: AUC, cut-offs and calibration."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from evoxai._core.types import Booleans, Floats, Integers
from evoxai._tables import roundest

# A table of cut-offs flags about these shares of the rows, unless it can list every cut.
_FLAGGED_SHARES = np.array([0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5, 0.7])
_SLACK = 0.05  # A cut may flag this share more rows, for the sake of a round number.
_ROWS_FOR_DECILES = 1000  # Fewer rows are calibrated in five groups.


@dataclass(frozen=True, eq=False)
class Ranking:
    """The distinct ``probabilities``, highest first, with the rows and the events at each."""

    probabilities: Floats
    rows: Integers
    events: Integers

    @classmethod
    def count(cls, probabilities: Floats, is_event: Booleans) -> Self:
        """Count rows and events by probability."""
        distinct, rows = np.unique(probabilities, return_counts=True)
        with_events, counts = np.unique(probabilities[is_event], return_counts=True)
        events = np.zeros_like(rows)
        events[np.searchsorted(distinct, with_events)] = counts
        return cls(distinct[::-1], rows[::-1], events[::-1])

    @property
    def auc(self) -> float:
        """The chance that an event outranks another row, with ties as half; NaN without both."""
        others = self.rows - self.events
        n_pairs = float(self.events.sum()) * float(others.sum())
        if n_pairs == 0:
            return np.nan
        events_above = self.events.cumsum() - self.events / 2
        return float(others @ events_above / n_pairs)

    @property
    def auc_error(self) -> float:
        """The standard error of ``auc`` (DeLong, DeLong and Clarke-Pearson, 1988)."""
        if np.isnan(self.auc):
            return np.nan
        others = self.rows - self.events
        events_above = (self.events.cumsum() - self.events / 2) / self.events.sum()
        others_below = 1 - (others.cumsum() - others / 2) / others.sum()
        variance = 0.0
        for placements, counts in [(events_above, others), (others_below, self.events)]:
            variance += np.average((placements - self.auc) ** 2, weights=counts) / counts.sum()
        return float(np.sqrt(variance))

    def cutoffs(self, flagged: Floats | None = None) -> pd.DataFrame:
        """Tabulate what flagging the rows from a probability on would catch.

        Given the shares of rows to be ``flagged``, there is a line for the cut nearest to each.
        """
        if flagged is not None:
            return self._cut_at(self._round_cuts(self._nearest(flagged)))
        positions = self._nearest(_FLAGGED_SHARES)
        if len(self.rows) <= len(_FLAGGED_SHARES):
            positions = np.arange(max(len(self.rows) - 1, 1))  # The last cut flags every row.
        table = self._cut_at(self._round_cuts(positions))
        return table.drop_duplicates("flagged", ignore_index=True)

    def even_cut(self) -> float:
        """Return the cut that misses about as large a share of the events as of the other rows."""
        others = self.rows - self.events
        sensitivity = self.events.cumsum() / max(self.events.sum(), 1)
        specificity = 1 - others.cumsum() / max(others.sum(), 1)
        position = int(np.argmax(sensitivity >= specificity))
        position = min(position, max(len(self.rows) - 2, 0))  # The last cut flags every row.
        return float(self._round_cuts(np.array([position]))[0])

    def calibration(self) -> pd.DataFrame:
        """Set the mean probability beside the observed share, in groups of about equal size."""
        n_rows = self.rows.sum()
        n_groups = 10 if n_rows >= _ROWS_FOR_DECILES else 5
        groups = np.arange(len(self.rows))
        if len(self.rows) > n_groups:
            middle_rank = self.rows.cumsum() - self.rows / 2
            groups = (middle_rank / n_rows * n_groups).astype(int)
        rows = np.bincount(groups, self.rows)
        is_filled = rows > 0
        expected = np.bincount(groups, self.rows * self.probabilities)[is_filled]
        observed = np.bincount(groups, self.events)[is_filled]
        rows = rows[is_filled].astype(int)
        table = {"rows": rows, "probability": expected / rows, "observed": observed / rows}
        return pd.DataFrame(table).iloc[::-1].reset_index(drop=True)

    def _nearest(self, shares: Floats) -> Integers:
        flagged = self.rows.cumsum() / self.rows.sum()
        midpoints = flagged[:-1] / 2 + flagged[1:] / 2
        return np.searchsorted(midpoints, shares)

    def _cut_at(self, cuts: Floats) -> pd.DataFrame:
        positions = np.searchsorted(-self.probabilities, -cuts, side="right") - 1
        n_flagged = self.rows.cumsum()[positions]
        n_caught = self.events.cumsum()[positions]
        n_events = self.events.sum()
        with np.errstate(invalid="ignore"):  # With no event, or nothing else, a share is NaN.
            table = {
                "cutoff": cuts,
                "flagged": n_flagged / self.rows.sum(),
                "sensitivity": n_caught / n_events,
                "specificity": 1 - (n_flagged - n_caught) / (self.rows.sum() - n_events),
                "precision": n_caught / n_flagged,
            }
        return pd.DataFrame(table)

    def _round_cuts(self, positions: Integers) -> Floats:
        """Return the shortest numbers that flag the rows down to these, and few more."""
        n_flagged = self.rows.cumsum()
        too_many = np.searchsorted(n_flagged, (1 + _SLACK) * n_flagged[positions], side="right")
        too_low = np.append(self.probabilities, 0.0)[too_many]
        return -roundest(-self.probabilities[positions], -too_low) + 0.0
