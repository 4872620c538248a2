"""The `evaluate` and `compare` steps."""
