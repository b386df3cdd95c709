"""The mutations, and how often each is drawn."""

import numpy as np

from evoxai._core.types import Integers

(
    TUNE_CONDITION,
    REPLACE_CONDITION,
    ADD_CONDITION,
    DROP_CONDITION,
    MOVE_RULE,
    CHANGE_DEFAULT,
    DROP_RULE,
    REPLACE_RULE,
    ADD_RULE,
    REFIT_CONDITION,
    ADD_FITTED_CONDITION,
    ADD_FITTED_RULE,
) = range(12)


def _lottery(tickets: dict[int, int]) -> Integers:
    return np.repeat(list(tickets), list(tickets.values()))


# Half of these tune a condition, since a drawn one rarely pays before it is tuned.
BLIND = _lottery(
    {
        TUNE_CONDITION: 50,
        REPLACE_CONDITION: 13,
        ADD_CONDITION: 13,
        DROP_CONDITION: 5,
        MOVE_RULE: 2,
        CHANGE_DEFAULT: 2,
        DROP_RULE: 1,
        REPLACE_RULE: 2,
        ADD_RULE: 12,
    }
)
# A fitted condition costs as much as several drawn ones, and pays far more often.
GUIDED = _lottery(
    {
        TUNE_CONDITION: 36,
        REPLACE_CONDITION: 4,
        ADD_CONDITION: 4,
        DROP_CONDITION: 16,
        MOVE_RULE: 5,
        CHANGE_DEFAULT: 2,
        DROP_RULE: 4,
        REPLACE_RULE: 2,
        ADD_RULE: 5,
        REFIT_CONDITION: 9,
        ADD_FITTED_CONDITION: 4,
        ADD_FITTED_RULE: 9,
    }
)
WITHOUT_GROWTH = _lottery({TUNE_CONDITION: 90, DROP_CONDITION: 7, CHANGE_DEFAULT: 3})
