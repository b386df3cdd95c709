"""Rules as SQL, Python and FuzzyLite. Each export prints the model's ``Formula``."""

from evoxai.rules._exports._methods import RuleBaseExports, ScorecardExports

__all__ = ["RuleBaseExports", "ScorecardExports"]
