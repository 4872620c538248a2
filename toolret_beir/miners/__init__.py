"""The `mine-negatives` step: candidates, filters and selection."""
