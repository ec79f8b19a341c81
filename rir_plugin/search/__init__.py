"""Exact top-k search."""
