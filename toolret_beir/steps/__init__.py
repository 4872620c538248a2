"""The public functions. Each orders the work of the layers below, and holds no algorithm."""
