"""The figures and warnings on held-out rows, which the command and the page share."""

from evoxai.report._verdict._scores import Scores, three_digits

__all__ = ["Scores", "three_digits"]
