"""The `instruct` step: instructions and queries that a language model writes."""
