"""Events, interactions and ids in memory: checking, splitting and weighting them."""
