"""From text to unit vectors: the model's files, the runtimes, and the cache."""

DEFAULT_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
