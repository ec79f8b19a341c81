"""How good a model's rankings are."""
