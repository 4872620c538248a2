"""From rankings to negatives: the rules, the filters and the selection."""
