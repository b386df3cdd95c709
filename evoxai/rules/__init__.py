"""Models that a person reads: inference, evidence, text and exports."""

from evoxai.rules._evidence import Evidence, Trust
from evoxai.rules._front import Front
from evoxai.rules._parsing import parse
from evoxai.rules._reasons import Reasons
from evoxai.rules._rule_base import RuleBase
from evoxai.rules._scorecard import Scorecard

__all__ = ["Evidence", "Front", "Reasons", "RuleBase", "Scorecard", "Trust", "parse"]
