"""A thin layer over the trainers of sentence-transformers and transformers."""
