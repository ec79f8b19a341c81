"""HybridRIR, whole: the model, its state, its fit, its signals and its search (docs/method.md)."""
