"""Files, progress, hardware and other plumbing that knows nothing of tools."""
