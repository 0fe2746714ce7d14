"""Backprop Playground. In a notebook: `from backprop_playground import Run, check`."""

from .data.table_import import load_table
from .notebook import Run, check

__all__ = ["Run", "check", "load_table"]
