"""The events that a model keeps, the views of them, and the one function that updates them."""
