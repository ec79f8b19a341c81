"""Interaction matrices: checking, reading, generating and splitting them."""
