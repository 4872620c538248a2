"""The `train` step: a thin layer over the sentence-transformers trainers."""
