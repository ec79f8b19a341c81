"""Tuning, benchmarks and reports, and the papers' baselines."""

USUAL_TRIALS = 30  # of a tuning. It stands here so that `rir --help` need not import NumPy.
