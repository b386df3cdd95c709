"""Filling the pages' templates. It is apart from the plots, which are slow to import."""

from evoxai.report._html._bidi import right_to_left_pattern
from evoxai.report._html._templates import names_in, render_template

__all__ = ["names_in", "render_template", "right_to_left_pattern"]
