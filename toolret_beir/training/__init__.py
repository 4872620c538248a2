"""A thin layer over the sentence-transformers trainers."""
