"""What orders say: the rest of a cart, and what is bought together (docs/method.md)."""
