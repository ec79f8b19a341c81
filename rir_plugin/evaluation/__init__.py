"""The metrics, and every split into a training part and a test part."""
