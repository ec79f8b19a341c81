"""What the hybrid learns from item descriptions (docs/features.md)."""
