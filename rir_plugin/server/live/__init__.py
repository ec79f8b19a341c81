"""What a server with a journal does: it takes events, follows them, and records its lists."""
