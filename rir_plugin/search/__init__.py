"""Exact top-k search: indexes with one `search`, which compose."""
