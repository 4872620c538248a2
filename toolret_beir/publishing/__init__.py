"""A dataset as a Hub repo: its layout, its card and its upload."""
