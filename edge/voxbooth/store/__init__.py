"""The log folder: what its files are called, how they are written, and how they are read."""
