"""From text to unit vectors: the runtimes, and the cache."""
