"""Which items a list may hold (docs/lists.md)."""
