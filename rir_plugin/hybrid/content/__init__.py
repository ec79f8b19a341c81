"""What the hybrid learns from item descriptions (docs/method.md)."""
