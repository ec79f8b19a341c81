"""Tuning, benchmarks and reports, and the papers' baselines."""
