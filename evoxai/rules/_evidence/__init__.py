"""How far rules can be trusted, measured on rows."""

from evoxai.rules._evidence._agreement import fidelity_by_class
from evoxai.rules._evidence._card_evidence import ScorecardEvidence, card_decisions, card_evidence
from evoxai.rules._evidence._evidence import Evidence, read_plainly_remark
from evoxai.rules._evidence._rule_evidence import rule_decisions, rule_evidence
from evoxai.rules._evidence._trust import Trust, differ, find_trust

__all__ = [
    "Evidence",
    "ScorecardEvidence",
    "Trust",
    "card_decisions",
    "card_evidence",
    "differ",
    "fidelity_by_class",
    "find_trust",
    "read_plainly_remark",
    "rule_decisions",
    "rule_evidence",
]
