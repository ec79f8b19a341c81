"""Which model a file holds, and the ids and histories that are saved beside it."""
