"""A saved model behind HTTP (docs/server.md). It needs the extra [serve]."""
