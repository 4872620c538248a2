"""The false-negative filter: which candidates would serve their query, and which tools are rewordings."""
