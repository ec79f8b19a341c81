"""Which items a list may hold (docs/rules.md)."""
