"""Why a row got its answer."""

from evoxai.rules._reasons._card_reasons import CardReasons, cut_remark
from evoxai.rules._reasons._grounds import (
    DECIDING_WEIGHT,
    TIE,
    Ground,
    LetterReason,
    letter_reasons,
)
from evoxai.rules._reasons._reasons import Reasons
from evoxai.rules._reasons._rule_reasons import RuleReasons
from evoxai.rules._reasons._unknown_cells import (
    CAUTION_OPENING,
    MOST_TRIALS,
    cautions,
    missing_remark,
    trial_values,
    unseen_remark,
)
from evoxai.rules._reasons._weighing import leading_card_rules

__all__ = [
    "CAUTION_OPENING",
    "DECIDING_WEIGHT",
    "MOST_TRIALS",
    "TIE",
    "CardReasons",
    "Ground",
    "LetterReason",
    "Reasons",
    "RuleReasons",
    "cautions",
    "cut_remark",
    "leading_card_rules",
    "letter_reasons",
    "missing_remark",
    "trial_values",
    "unseen_remark",
]
