"""Metrics, tuning and benchmark runs."""
