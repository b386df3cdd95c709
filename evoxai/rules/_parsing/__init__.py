"""From the text of rules back to a model."""

from evoxai.rules._parsing._parse import parse

__all__ = ["parse"]
