"""Models with the interface of the `implicit` library."""
