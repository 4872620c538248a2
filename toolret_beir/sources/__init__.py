"""Finding the files that a source stands for, and reading records from them."""
