"""Detecting, reading, merging, excluding and sampling: from rows to a dataset."""
