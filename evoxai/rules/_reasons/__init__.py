"""Why a row got its answer."""

from evoxai.rules._reasons._card_reasons import CardReasons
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
from evoxai.rules._reasons._wording import (
    WORDING,
    answer_digits,
    cut_remark,
    digits_to_tell_apart,
    sides_of_the_cut,
)

__all__ = [
    "CAUTION_OPENING",
    "DECIDING_WEIGHT",
    "MOST_TRIALS",
    "TIE",
    "WORDING",
    "CardReasons",
    "Ground",
    "LetterReason",
    "Reasons",
    "RuleReasons",
    "answer_digits",
    "cautions",
    "cut_remark",
    "digits_to_tell_apart",
    "leading_card_rules",
    "letter_reasons",
    "missing_remark",
    "sides_of_the_cut",
    "trial_values",
    "unseen_remark",
]
