"""The dataset folder: its contents in memory, its files on disk, and its checks."""
