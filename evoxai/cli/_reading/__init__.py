"""Files to tables, for the commands. Nothing here is public.

A file becomes a ``Sheet`` of untouched cells, and a sheet becomes a typed table for training or
for a fitted model.
"""

from evoxai._tables import FileOptions
from evoxai.cli._reading._files import read_sheet
from evoxai.cli._reading._prediction import table_for_prediction
from evoxai.cli._reading._sheet import Sheet
from evoxai.cli._reading._training import ColumnChoices, TrainingTable, table_for_training

__all__ = [
    "ColumnChoices",
    "FileOptions",
    "Sheet",
    "TrainingTable",
    "read_sheet",
    "table_for_prediction",
    "table_for_training",
]
