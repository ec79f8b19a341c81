"""A saved model behind HTTP (docs/running.md). It needs the extra [serve]."""
