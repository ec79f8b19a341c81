"""From an item table's columns to numbers (docs/data.md)."""
