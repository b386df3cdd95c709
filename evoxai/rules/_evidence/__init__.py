"""How far rules can be trusted, measured on rows."""

from evoxai.rules._evidence._card_evidence import ScorecardEvidence, card_decisions, card_evidence
from evoxai.rules._evidence._claims import Claim, card_claims, rule_claims, rule_figures
from evoxai.rules._evidence._evidence import Evidence, read_plainly_remark
from evoxai.rules._evidence._labels import LabelCodes
from evoxai.rules._evidence._performance import Performance
from evoxai.rules._evidence._ranking import Ranking
from evoxai.rules._evidence._rule_evidence import rule_decisions, rule_evidence
from evoxai.rules._evidence._trust import Trust, differ, find_trust

__all__ = [
    "Claim",
    "Evidence",
    "LabelCodes",
    "Performance",
    "Ranking",
    "ScorecardEvidence",
    "Trust",
    "card_claims",
    "card_decisions",
    "card_evidence",
    "differ",
    "find_trust",
    "read_plainly_remark",
    "rule_claims",
    "rule_decisions",
    "rule_evidence",
    "rule_figures",
]
