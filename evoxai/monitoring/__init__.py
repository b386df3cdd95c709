"""Watching rules at work: their scores on new rows, drift, and what a new version changes."""

from evoxai.monitoring._check import check
from evoxai.monitoring._check import check_tables as check_tables
from evoxai.monitoring._result import Check
from evoxai.monitoring._text import drifted as drifted

__all__ = ["Check", "check"]
