"""Fits that are watched: validation, early stopping and checkpoints."""
