"""What every layer shares: records, ids, errors, options, private text, files, progress and the terminal."""
