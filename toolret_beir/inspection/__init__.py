"""The `inspect` step: checks, figures and the HTML page."""
