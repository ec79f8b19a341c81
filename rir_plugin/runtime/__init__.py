"""Threads, locks, and the limits of memory and processors."""
