"""The two papers' experiments, measured again."""

from evoxai._reproductions._results import Reproduction

__all__ = ["Reproduction"]
