"""Why a row got its answer."""

from evoxai.rules._reasons._card_reasons import CardReasons
from evoxai.rules._reasons._reasons import Reasons
from evoxai.rules._reasons._rule_reasons import RuleReasons

__all__ = ["CardReasons", "Reasons", "RuleReasons"]
