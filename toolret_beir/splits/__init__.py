"""Dividing queries into splits, and keeping what is held out away from training. `assign` is the entry point."""

from toolret_beir.splits.assignment import Assignment, assign
from toolret_beir.splits.dialogues import Dialogues
from toolret_beir.splits.leaks import find_leaks
from toolret_beir.splits.rule import LabelledQuery, SplitRule, labelled_queries

__all__ = ["Assignment", "Dialogues", "LabelledQuery", "SplitRule", "assign", "find_leaks", "labelled_queries"]
