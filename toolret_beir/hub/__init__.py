"""The `push` step: the Hub layout, the card, and the upload."""
