"""The journal of live events and of the lists that were served (docs/live.md)."""
