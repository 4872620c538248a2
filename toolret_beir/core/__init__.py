"""Records, ids, errors and literals: what every layer shares."""
