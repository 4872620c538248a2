"""The `convert` step: from sources to a dataset folder."""
