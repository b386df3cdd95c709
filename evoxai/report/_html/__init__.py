"""Filling the pages' templates. It is apart from the plots, which are slow to import."""

from evoxai.report._html._templates import render_template

__all__ = ["render_template"]
