"""Rules in words: as text, as a DataFrame, as HTML and as LaTeX."""

from evoxai.rules._text._phrases import Notes, briefly, percent, phrase_cells

__all__ = ["Notes", "briefly", "percent", "phrase_cells"]
